! Fortran's output statements on the device.
! { dg-do run }
! Before GCC 15, libgfortran for NVIDIA has none.
! { dg-require { amdgcn && gcc || gcc >= 15 } }
! { dg-output "the device says 42\n *and stops\n" }
program output
  implicit none
  integer :: answer = 42

  call require_device()
  !$omp target map(to: answer)
  write (*, '(a, i3)') 'the device says', answer
  print *, 'and stops'
  !$omp end target
contains
  include 'check.inc'
end program
