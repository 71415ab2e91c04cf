! Gravity waves in a periodic basin, on a staggered grid: many small kernels, as in an ocean model.
! waves.c is the same in C, for Clang.  Usage: waves [SIDE [STEPS]]
module basin
  implicit none
  real(8), parameter :: courant = 0.5d0

contains

  subroutine wrap_columns(n, field)
    integer, value :: n
    real(8), intent(inout) :: field(0:n + 1, 0:n + 1)
    integer :: j
    !$omp target teams distribute parallel do
    do j = 1, n
      field(0, j) = field(n, j)
      field(n + 1, j) = field(1, j)
    end do
  end subroutine

  subroutine wrap_rows(n, field)
    integer, value :: n
    real(8), intent(inout) :: field(0:n + 1, 0:n + 1)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, n
      field(i, 0) = field(i, n)
      field(i, n + 1) = field(i, 1)
    end do
  end subroutine

  subroutine step(n, h, u, v)
    integer, value :: n
    real(8), intent(inout), dimension(0:n + 1, 0:n + 1) :: h, u, v
    integer :: i, j
    call wrap_columns(n, h)
    call wrap_rows(n, h)
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        u(i, j) = u(i, j) - courant*(h(i + 1, j) - h(i, j))
      end do
    end do
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        v(i, j) = v(i, j) - courant*(h(i, j + 1) - h(i, j))
      end do
    end do
    call wrap_columns(n, u)
    call wrap_rows(n, v)
    !$omp target teams distribute parallel do simd collapse(2)
    do j = 1, n
      do i = 1, n
        h(i, j) = h(i, j) - courant*(u(i, j) - u(i - 1, j) + v(i, j) - v(i, j - 1))
      end do
    end do
  end subroutine

  real(8) function highest(n, h) result(peak)
    integer, value :: n
    real(8), intent(in) :: h(0:n + 1, 0:n + 1)
    integer :: i, j
    peak = 0
    !$omp target teams distribute parallel do collapse(2) reduction(max: peak) map(tofrom: peak)
    do j = 1, n
      do i = 1, n
        peak = max(peak, h(i, j))
      end do
    end do
  end function
end module

program waves
  use basin
  use omp_lib
  implicit none
  real(8), allocatable, dimension(:, :) :: h, u, v, mode
  real(8) :: angle, phase, start, seconds
  integer :: n, steps, done, i, j
  logical :: on_host

  n = argument(1, 512)
  steps = argument(2, 450)
  on_host = .true.
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  if (on_host) error stop 'check failed: the region ran on a device'

  allocate (h(0:n + 1, 0:n + 1), u(0:n + 1, 0:n + 1), v(0:n + 1, 0:n + 1), mode(n, n), source=0d0)
  angle = 2*acos(-1d0)/n
  do concurrent(j=1:n, i=1:n)
    mode(i, j) = cos(angle*i)*cos(angle*j)
  end do
  h(1:n, 1:n) = mode

  start = omp_get_wtime()
  !$omp target data map(tofrom: h) map(to: u, v)
  do done = 1, steps
    call step(n, h, u, v)
    if (mod(done, 10) == 0) then
      if (highest(n, h) > 2) error stop 'check failed: the scheme is stable'
    end if
  end do
  !$omp end target data
  seconds = omp_get_wtime() - start

  ! One standing wave keeps its shape, and turns by a known phase at each step.
  phase = acos(1 - 2*courant**2*(1 - cos(angle)))
  if (.not. all(abs(h(1:n, 1:n) - mode*cos((steps + 0.5d0)*phase)/cos(phase/2)) < 1d-8)) &
    error stop 'check failed: the heights are the exact ones'
  print '(a, t24, i12)', 'waves', nint(seconds*1d6, 8)

contains

  integer function argument(position, usual)
    integer, intent(in) :: position, usual
    character(32) :: text
    integer :: status
    argument = usual
    if (command_argument_count() < position) return
    call get_command_argument(position, text)
    read (text, *, iostat=status) argument
    if (status /= 0 .or. argument < 1) error stop 'check failed: the arguments are a positive size and step count'
  end function
end program
