/* Heat on a ring, split among MPI ranks that each offload their part and exchange its ends at every step.

     doorbell cc --arch=gfx906,sm_80 -- mpicc -O2 -fopenmp halo.c -lm -o halo
     mpirun -n 4 doorbell run --bind=rank ./halo
     mpirun -n 4 doorbell run --bind=rank --device=sim:gfx906,gfx906 ./halo

   Every rank uses the default device, and --bind=rank makes that a different GPU. With a GPU-aware MPI, `halo direct`
   hands it device pointers, and nothing passes through the host's copy. */
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

/* Points 1 to OWN are this rank's. Points 0 and OWN + 1 are its neighbours'. */
enum { OWN = 64, STEPS = 20 };
static const double rate = 0.25;
static int rank, ranks;

static void send_ends(double* part) {
  const int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
  MPI_Sendrecv(&part[1], 1, MPI_DOUBLE, left, 0, &part[OWN + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(&part[OWN], 1, MPI_DOUBLE, right, 1, &part[0], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

static void exchange(double* part, int direct) {
  if (direct) {
#pragma omp target data use_device_ptr(part)
    send_ends(part);
    return;
  }
#pragma omp target update from(part[1 : 1])
#pragma omp target update from(part[OWN : 1])
  send_ends(part);
#pragma omp target update to(part[0 : 1])
#pragma omp target update to(part[OWN + 1 : 1])
}

static void step(double* now, double* next, int direct) {
  exchange(now, direct);
#pragma omp target teams distribute parallel for simd
  for (int i = 1; i <= OWN; i++) next[i] = now[i] + rate * (now[i - 1] - 2 * now[i] + now[i + 1]);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int direct = argc > 1 && strcmp(argv[1], "direct") == 0;

  static double part[OWN + 2], spare[OWN + 2];
  const double angle = 6 * M_PI / (ranks * OWN);
  for (int i = 1; i <= OWN; i++) part[i] = sin(angle * (rank * OWN + i));

  int on_host = 1;
#pragma omp target data map(tofrom : part) map(alloc : spare)
  {
    for (int done = 0; done < STEPS; done += 2) {
      step(part, spare, direct);
      step(spare, part, direct);
    }
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
  }

  const double left = pow(1 - 2 * rate * (1 - cos(angle)), STEPS);
  double error = 0;
  for (int i = 1; i <= OWN; i++) error += fabs(part[i] - left * sin(angle * (rank * OWN + i)));

  int right = !on_host && error < 1e-9, right_ranks = 0;
  MPI_Allreduce(&right, &right_ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("halo: %d of %d ranks got the right answer on a device\n", right_ranks, ranks);
  MPI_Finalize();
  return right_ranks != ranks;
}
