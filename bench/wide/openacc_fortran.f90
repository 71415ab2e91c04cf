! OpenACC from Fortran: a Jacobi sweep and its parts, on arrays with descriptors.
module sweeps
  use harness
  implicit none
  real(8), allocatable :: u(:, :), next(:, :)

contains

  subroutine make(n) bind(C)
    integer(c_long), value :: n
    allocate (u(0:n + 1, 0:n + 1), next(n, n))
    u = 1
    u(n + 1, n) = 5
    next(n, n) = 0
  end subroutine

  subroutine drop(n) bind(C)
    integer(c_long), value :: n
    call check_near(next(n, n), 2d0)
    deallocate (u, next)
  end subroutine

  subroutine enter(n) bind(C)
    integer(c_long), value :: n
    call make(n)
    !$acc enter data copyin(u) create(next)
    !$acc update device(next(:, n))
  end subroutine

  subroutine leave(n) bind(C)
    integer(c_long), value :: n
    !$acc update self(next(:, n))
    !$acc exit data delete(u, next)
    call drop(n)
  end subroutine

  subroutine sweep(n) bind(C)
    integer(c_long), value :: n
    integer :: i, j
    real(8) :: change
    change = 0
    !$acc parallel loop collapse(2) reduction(max: change) copyin(u) copyout(next)
    do j = 1, n
      do i = 1, n
        next(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))/4
        change = max(change, abs(next(i, j) - u(i, j)))
      end do
    end do
    call check_near(change, 1d0)
  end subroutine

  subroutine queued_sweeps(n) bind(C)
    integer(c_long), value :: n
    integer :: i, j, repeat
    do repeat = 1, 4
      !$acc parallel loop gang present(u, next) async(1)
      do j = 1, n
        !$acc loop vector
        do i = 1, n
          next(i, j) = (sum(u(i - 1:i + 1:2, j)) + sum(u(i, j - 1:j + 1:2)))/4
        end do
      end do
    end do
    !$acc wait(1)
  end subroutine
end module

subroutine points() bind(C)
  use sweeps
  implicit none
  call small_and_large('mapped_sweep'//c_null_char, make, sweep, drop, 32_8, 512_8)
  call small_and_large('resident_sweep'//c_null_char, enter, sweep, leave, 32_8, 2048_8)
  call small_and_large('queued_sweeps'//c_null_char, enter, queued_sweeps, leave, 32_8, 2048_8)
end subroutine
