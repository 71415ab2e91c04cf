! The Fortran module's types and interfaces agree with the C library's.
! { dg-do run }
! { dg-require { sim && !stock } }
! { dg-options "-I$srcdir/../plugin/interop/include -L$prefix/lib/doorbell -ldoorbell-interop" }
! { dg-options "-Wl,--allow-shlib-undefined" }
include "doorbell/interop.f90"

program module
  use doorbell_interop
  implicit none
  interface
    integer(c_int) function memfd_create(name, flags) bind(c)
      import
      character(kind=c_char) :: name(*)
      integer(c_int), value :: flags
    end function
    integer(c_int) function ftruncate(descriptor, size) bind(c)
      import
      integer(c_int), value :: descriptor
      integer(c_long), value :: size
    end function
  end interface
  type(doorbell_adapter) :: adapter
  type(doorbell_memory_handle) :: handle
  integer(doorbell_kind) :: memory = 0, semaphore = 0
  type(c_ptr) :: address
  integer, pointer, contiguous :: numbers(:)
  integer :: total

  call require_device()
  if (doorbell_get_adapter(0, adapter) /= doorbell_success .or. adapter%pci_address(5) /= ":") error stop 1
  handle = doorbell_memory_handle(doorbell_memory_dma_buf, memfd_create("buffer" // c_null_char, 0), 4096)
  if (ftruncate(handle%fd, 4096_c_long) /= 0) error stop 2

  handle%adapter_uuid = 1
  if (doorbell_import_memory(0, handle, memory) /= doorbell_wrong_adapter) error stop 3
  handle%adapter_uuid = adapter%uuid
  if (doorbell_import_memory(0, handle, memory) /= doorbell_success) error stop 4
  if (doorbell_map_memory(memory, 4096_doorbell_kind, 1_doorbell_kind, address) /= doorbell_invalid) error stop 5
  if (doorbell_last_error() /= "1 bytes at offset 4096 reach past the end of the memory, which has 4096") error stop 6
  if (doorbell_map_memory(memory, 96_doorbell_kind, 40_doorbell_kind, address) /= doorbell_success) error stop 7
  call c_f_pointer(address, numbers, [10])
  call fill_and_sum(numbers, total)
  if (total /= 70) error stop 8
  if (doorbell_destroy_memory(memory) /= doorbell_success) error stop 9
  if (doorbell_import_semaphore(0, doorbell_semaphore_handle(doorbell_semaphore_timeline_win32, 0), semaphore) &
      /= doorbell_unsupported) error stop 10

contains
  include "check.inc"

  subroutine fill_and_sum(numbers, total)
    integer :: numbers(10), total
    !$omp target is_device_ptr(numbers) map(from: total)
    numbers = 7
    total = sum(numbers)
    !$omp end target
  end subroutine
end program
