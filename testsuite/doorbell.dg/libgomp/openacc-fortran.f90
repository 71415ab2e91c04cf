! OpenACC in Fortran: descriptors and a queue.
! { dg-do run }
! { dg-require gcc }
! { dg-options "-fno-openmp -fopenacc" }
program openacc_fortran
  use openacc
  implicit none
  real(8), allocatable :: grid(:, :)
  logical :: on_host
  integer :: i, j

  !$acc serial copyout(on_host)
  on_host = acc_on_device(acc_device_host)
  !$acc end serial
  if (on_host) stop 77

  allocate (grid(0:9, 3:7), source=1d0)
  !$acc enter data copyin(grid) async(1)
  !$acc parallel loop collapse(2) present(grid) async(1)
  do j = 3, 7
    do i = 0, 9
      grid(i, j) = grid(i, j) + i*j
    end do
  end do
  !$acc exit data copyout(grid) async(1)
  !$acc wait
  if (sum(grid) /= 50 + 45*25) error stop 'wrong sum'
end program
