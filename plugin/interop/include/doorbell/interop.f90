! doorbell/interop.h for Fortran; that file says what each routine does. A compiled module suits only the compiler that
! made it, so compile this file with the program.
module doorbell_interop
  use, intrinsic :: iso_c_binding
  implicit none

  enum, bind(c)
    enumerator :: doorbell_success = 0, doorbell_invalid, doorbell_unsupported, doorbell_wrong_adapter, &
                  doorbell_out_of_memory, doorbell_device_lost
  end enum

  enum, bind(c)
    enumerator :: doorbell_memory_opaque_fd = 1, doorbell_memory_opaque_win32, doorbell_memory_opaque_win32_kmt, &
                  doorbell_memory_d3d12_heap, doorbell_memory_d3d12_resource, doorbell_memory_d3d11_resource, &
                  doorbell_memory_d3d11_resource_kmt, doorbell_memory_nvscibuf, doorbell_memory_dma_buf
  end enum

  enum, bind(c)
    enumerator :: doorbell_semaphore_opaque_fd = 1, doorbell_semaphore_opaque_win32, &
                  doorbell_semaphore_opaque_win32_kmt, doorbell_semaphore_d3d12_fence, doorbell_semaphore_d3d11_fence, &
                  doorbell_semaphore_nvscisync, doorbell_semaphore_d3d11_keyed_mutex, &
                  doorbell_semaphore_d3d11_keyed_mutex_kmt, doorbell_semaphore_timeline_fd, &
                  doorbell_semaphore_timeline_win32
  end enum

  ! The kind of a memory object, a semaphore, a size and a semaphore's value.
  integer, parameter :: doorbell_kind = c_int64_t

  type, bind(c) :: doorbell_adapter
    integer(c_int8_t) :: uuid(16)
    character(kind=c_char) :: pci_address(16)
  end type

  type, bind(c) :: doorbell_memory_handle
    integer(c_int) :: type, fd
    integer(doorbell_kind) :: size, offset = 0
    integer(c_int) :: dedicated = 0
    integer(c_int8_t) :: adapter_uuid(16) = 0_c_int8_t
  end type

  type, bind(c) :: doorbell_semaphore_handle
    integer(c_int) :: type, fd
    integer(c_int8_t) :: adapter_uuid(16) = 0_c_int8_t
  end type

  interface
    integer(c_int) function doorbell_get_adapter(device, adapter) bind(c)
      import
      integer(c_int), value :: device
      type(doorbell_adapter), intent(inout) :: adapter
    end function

    integer(c_int) function doorbell_import_memory(device, handle, memory) bind(c)
      import
      integer(c_int), value :: device
      type(doorbell_memory_handle), intent(in) :: handle
      integer(doorbell_kind), intent(inout) :: memory
    end function

    integer(c_int) function doorbell_allocate_memory(device, size, memory) bind(c)
      import
      integer(c_int), value :: device
      integer(doorbell_kind), value :: size
      integer(doorbell_kind), intent(inout) :: memory
    end function

    integer(c_int) function doorbell_export_memory(memory, handle) bind(c)
      import
      integer(doorbell_kind), value :: memory
      type(doorbell_memory_handle), intent(inout) :: handle
    end function

    integer(c_int) function doorbell_map_memory(memory, offset, size, pointer) bind(c)
      import
      integer(doorbell_kind), value :: memory, offset, size
      type(c_ptr), intent(inout) :: pointer
    end function

    integer(c_int) function doorbell_destroy_memory(memory) bind(c)
      import
      integer(doorbell_kind), value :: memory
    end function

    integer(c_int) function doorbell_import_semaphore(device, handle, semaphore) bind(c)
      import
      integer(c_int), value :: device
      type(doorbell_semaphore_handle), intent(in) :: handle
      integer(doorbell_kind), intent(inout) :: semaphore
    end function

    integer(c_int) function doorbell_wait_semaphore(semaphore, value, stream) bind(c)
      import
      integer(doorbell_kind), value :: semaphore, value
      type(c_ptr), value :: stream
    end function

    integer(c_int) function doorbell_signal_semaphore(semaphore, value, stream) bind(c)
      import
      integer(doorbell_kind), value :: semaphore, value
      type(c_ptr), value :: stream
    end function

    integer(c_int) function doorbell_destroy_semaphore(semaphore) bind(c)
      import
      integer(doorbell_kind), value :: semaphore
    end function
  end interface

contains

  function doorbell_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    interface
      type(c_ptr) function last_error() bind(c, name="doorbell_last_error")
        import
      end function
      integer(c_size_t) function strlen(text) bind(c)
        import
        type(c_ptr), value :: text
      end function
    end interface

    call c_f_pointer(last_error(), letters, [strlen(last_error())])
    message = transfer(letters, repeat(" ", size(letters)))
  end function

end module
