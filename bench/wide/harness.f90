! harness.h, for Fortran. Names end with c_null_char.
module harness
  use iso_c_binding
  implicit none
  integer(c_long), parameter :: KiB = 1024, MiB = KiB*KiB

  abstract interface
    subroutine action(n) bind(C)
      import
      integer(c_long), value :: n
    end subroutine
  end interface

  interface
    subroutine ladder(name, before, run, after, least_bytes, most_bytes) bind(C)
      import
      character(kind=c_char) :: name(*)
      procedure(action) :: before, run, after
      integer(c_long), value :: least_bytes, most_bytes
    end subroutine

    subroutine small_and_large(name, before, run, after, small, large) bind(C)
      import
      character(kind=c_char) :: name(*)
      procedure(action) :: before, run, after
      integer(c_long), value :: small, large
    end subroutine

    subroutine check_near(value, expected) bind(C)
      import
      real(c_double), value :: value, expected
    end subroutine
  end interface
end module
