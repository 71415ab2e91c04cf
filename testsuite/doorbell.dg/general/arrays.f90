! Allocatable and assumed-shape arrays, a module variable and a reduction.
! { dg-do run }
module constants
  implicit none
  real(8) :: offset = 0
  !$omp declare target(offset)
end module

program arrays
  use constants
  implicit none
  real(8), allocatable :: grid(:, :)
  real(8) :: total
  integer :: i, j

  call require_device()
  allocate (grid(0:19, 3:12), source=-1d0)
  offset = 0.5d0
  !$omp target update to(offset)

  !$omp target data map(from: grid)
  !$omp target teams distribute parallel do collapse(2)
  do j = 3, 12
    do i = 0, 19
      grid(i, j) = i + 100*j + offset
    end do
  end do
  call check(all(grid == -1), 'the host copy waits for the end of the data region')
  total = sum_on_device(grid)
  !$omp end target data

  call check(grid(7, 5) == 507.5d0, 'the bounds reached the device')
  call check(total == sum(grid), 'the reduction')

contains
  include 'check.inc'

  real(8) function sum_on_device(values) result(partial)
    real(8), intent(in) :: values(:, :)
    integer :: row, column
    partial = 0
    !$omp target teams distribute parallel do simd collapse(2) reduction(+: partial) map(to: values) map(tofrom: partial)
    do column = 1, size(values, 2)
      do row = 1, size(values, 1)
        partial = partial + values(row, column)
      end do
    end do
  end function
end program
