! Calls an exported plan from Fortran. See docs/export.md.
program warm_plate
    use, intrinsic :: iso_c_binding
    implicit none

    ! heat.h's heat_f32_2d and heat_const_f32_2d.
    type, bind(c) :: f32_2d
        type(c_ptr) :: data
        integer(c_int64_t) :: shape(2)
    end type

    interface
        integer(c_int) function heat_heat(u, steps, alpha, u_out, options) bind(c)
            import
            type(f32_2d), intent(in) :: u
            integer(c_int32_t), value :: steps
            real(c_float), value :: alpha
            type(f32_2d), intent(inout) :: u_out
            type(c_ptr), value :: options
        end function
    end interface

    ! Fortran's first index is C's last, so a shape is given in reverse.
    integer, parameter :: height = 300, width = 400
    real(c_float), allocatable, target :: plate(:, :), later(:, :)
    type(f32_2d) :: start, result

    allocate (plate(width, height), later(width, height), source=0.0)
    plate(:, 1) = 100 ! the top edge is hot

    start = f32_2d(c_loc(plate), [height, width])
    result = f32_2d(c_loc(later), [height, width])
    if (heat_heat(start, 500, 0.2, result, c_null_ptr) /= 0) error stop "the plan failed"
    print '(a, f0.4)', "mean temperature ", sum(real(later, c_double))/size(later)
end program
