! What every Fortran test uses. Include it after `contains`.

! Call it first: a program that falls back to the host would pass most checks. See RAN_ON_HOST in check.h.
subroutine require_device()
  use omp_lib, only: omp_is_initial_device
  logical :: on_host
  on_host = .true.
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  if (on_host) stop 77
end subroutine

subroutine check(condition, what)
  logical, intent(in) :: condition
  character(*), intent(in) :: what
  if (.not. condition) error stop 'check failed: ' // what
end subroutine
