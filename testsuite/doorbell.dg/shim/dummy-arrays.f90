! A `nowait` region finds its arrays even though the procedure that met it, and the compiler's descriptors, are gone.
! { dg-do run }
! { dg-require { gcc && full } }
module steps
  implicit none
contains
  subroutine add(to, from, n)
    integer, value :: n
    integer :: to(n), from(:), i
    !$omp target map(tofrom: to) map(to: from) nowait depend(inout: to(1)) depend(in: from(1))
    do i = 1, n
      to(i) = 2 * to(i) + from(i)
    end do
    !$omp end target
  end subroutine

  subroutine negate(whole)
    integer, target :: whole(:)
    integer, pointer :: view(:)
    view => whole
    call negate_view(view)
  end subroutine

  subroutine negate_view(view)
    integer, pointer :: view(:)
    !$omp target map(tofrom: view) nowait depend(inout: view(1))
    view(2) = -view(2)
    !$omp end target
  end subroutine

  subroutine all_steps(a, b)
    integer :: a(4), b(4), step
    do step = 1, 5
      call add(a, b, 4)
      call add(b, a, 4)
      call negate(a)
    end do
    !$omp taskwait
  end subroutine
end module

program dummy_arrays
  use steps
  implicit none
  integer :: a(4) = [1, 2, 3, 4], b(4) = [5, 6, 7, 8], c(4), d(4), step
  call require_device()
  c = a
  d = b
  do step = 1, 10
    c = 2 * c + d
    d = 2 * d + c
    c(2) = -c(2)
  end do

  call all_steps(a, b)
  !$omp target data map(tofrom: a, b)
  call all_steps(a, b)
  !$omp end target data
  call check(all(a == c) .and. all(b == d), 'the arrays')
contains
  include 'check.inc'
end program
