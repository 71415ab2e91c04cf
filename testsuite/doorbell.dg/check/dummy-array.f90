! Each team stores the pointer to a dummy array back after its parallel region. That is neither a race nor a change.
! GCC enters that pointer with the array and never releases it, which is not the program's leak.
! { dg-do run }
! { dg-require { sim && !stock } }
! { dg-doorbell "--check" }
! { dg-output-not "doorbell:" }
program dummy_array
  implicit none
  integer :: field(0:40)
  call require_device()
  field = 1
  call double(40, field)
  if (any(field /= 2)) stop 1
contains
  include "check.inc"

  subroutine double(n, values)
    integer, value :: n
    integer, intent(inout) :: values(0:n)
    integer :: i
    !$omp target enter data map(to: values)
    !$omp target teams distribute parallel do num_teams(3)
    do i = 0, n
      values(i) = 2 * values(i)
    end do
    !$omp target exit data map(from: values)
  end subroutine
end program
