! Adds a multiple of one assumed-shape array to another.
subroutine add_scaled(y, x, factor)
  real, intent(inout) :: y(:)
  real, intent(in) :: x(:), factor
  integer :: i
  do i = 1, size(y) ! /* hot */
    y(i) = y(i) + factor * x(i)
  end do
end subroutine

program main
  interface
    subroutine add_scaled(y, x, factor)
      real, intent(inout) :: y(:)
      real, intent(in) :: x(:), factor
    end subroutine
  end interface
  real :: y(2048) = 0, x(2048) = 1
  integer :: round
  do round = 1, 250000
    call add_scaled(y, x, 0.5)
  end do
  print *, y(5)
end program
