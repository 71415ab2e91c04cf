# shellcheck shell=bash disable=SC2016
# --bind=rank gives each rank its own GPU.
source "${testsuite:?}/lib/script.sh"
unset "${!SLURM_@}" "${!OMPI_@}" {CUDA,ROCR,HIP}_VISIBLE_DEVICES

visible() {
  env "$@" doorbell run --bind=rank --device=sim:gfx906,gfx906,gfx906 sh -c \
    'echo "cuda=$CUDA_VISIBLE_DEVICES rocr=$ROCR_VISIBLE_DEVICES hip=$HIP_VISIBLE_DEVICES bind=$DOORBELL_BIND"'
}
expect 'ranks wrap around the GPUs' 0 'rocr=1 hip=0 bind=\n' visible OMPI_COMM_WORLD_LOCAL_RANK=4
expect "within the job's own list" 0 'cuda=GPU-b ' visible MPI_LOCALRANKID=1 CUDA_VISIBLE_DEVICES='GPU-a, GPU-b'
expect "within HIP's list" 0 'rocr=2 hip=0' visible MPI_LOCALRANKID=0 HIP_VISIBLE_DEVICES=2,0
expect 'under srun' 0 'rocr=2 ' visible SLURM_LOCALID=2 SLURM_STEP_NUM_TASKS=4
expect 'a batch script is no rank' 0 'rocr= hip= bind=rank' visible SLURM_LOCALID=0

needs MPI doorbell cc --arch=gfx900,gfx906 mpicc -O2 -fopenmp "$testsuite/../examples/halo.c" -lm -o halo || exit 0
export OMP_TARGET_OFFLOAD=MANDATORY OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
mpi=(timeout 120 mpirun -n 4 --oversubscribe --bind-to none --mca btl 'self,vader' --mca pml ob1 --mca plm_rsh_agent false)
run=(doorbell run --bind=rank '--device=sim:gfx900,gfx906' --log=info)
shares='(?=.*rank 0 takes ROCR\w+=0)(?=.*rank 1 takes ROCR\w+=1)(?=.*rank 2 takes ROCR\w+=0)(?=.*rank 3 takes ROCR\w+=1)'
expect 'four ranks on two GPUs' 0 "^$shares.*halo: 4 of 4 ranks" "${mpi[@]}" "${run[@]}" ./halo
expect 'the libraries bind when the launcher is inside' 0 "^$shares.*halo: 4 of 4 ranks" "${run[@]}" "${mpi[@]}" ./halo
expect 'a rank sees its own GPU alone' 0 'Device 0: [^\n]*gfx906(?!.*Device 1)' \
  env OMPI_COMM_WORLD_LOCAL_RANK=3 doorbell info --bind=rank --device=sim:gfx900,gfx906
