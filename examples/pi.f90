! Pi by the midpoint rule, as a reduction on the device.
!
!   doorbell cc --arch=gfx906,sm_80 -- gfortran -O2 -fopenmp pi.f90 -o pi
!   doorbell run --device=auto ./pi
program pi
  use omp_lib
  implicit none
  integer, parameter :: slices = 20000
  real(8) :: total
  logical :: on_host
  integer :: i

  total = 0
  !$omp target teams distribute parallel do simd reduction(+: total) map(tofrom: total)
  do i = 1, slices
    total = total + 4/(1 + ((i - 0.5d0)/slices)**2)
  end do
  total = total/slices

  on_host = .true.
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target

  print '(a, f11.9, 2a)', 'pi: ', total, ' on the ', trim(merge('host  ', 'device', on_host))
  if (on_host .or. .not. abs(total - acos(-1d0)) < 1d-9) error stop 1
end program
