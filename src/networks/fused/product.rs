//! The matrix product on slices.

#![allow(unsafe_code)]

/// A matrix that borrows its numbers.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> Matrix<'a> {
    /// Reads `values` as whole rows of this length.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self {
            values,
            rows: values.len() / columns,
            columns,
            row_stride: columns,
            column_stride: 1,
        }
    }

    pub fn transposed(self) -> Self {
        let Self { values, rows, columns, row_stride, column_stride } = self;
        Self {
            values,
            rows: columns,
            columns: rows,
            row_stride: column_stride,
            column_stride: row_stride,
        }
    }
}

/// out += left · right, with `out` stored by rows.
pub fn add_product(out: &mut [f32], left: Matrix, right: Matrix) {
    assert_eq!(out.len(), left.rows * right.columns);
    // SAFETY: `out` has the product's size.
    unsafe { multiply(out.as_mut_ptr(), true, left, right) }
}

/// left · right, stored by rows.
pub fn product(left: Matrix, right: Matrix) -> Vec<f32> {
    let size = left.rows * right.columns;
    let mut out = Vec::with_capacity(size);
    // SAFETY: there is room, and a product that does not add writes each number and reads none.
    unsafe {
        multiply(out.as_mut_ptr(), false, left, right);
        out.set_len(size);
    }
    out
}

/// # Safety
/// `out` must have room for the product, and hold numbers if they are added to.
unsafe fn multiply(out: *mut f32, add: bool, left: Matrix, right: Matrix) {
    assert_eq!(left.columns, right.rows);
    // SAFETY: a `Matrix` never reaches outside its slice, and the sizes agree.
    unsafe {
        gemm::gemm(
            left.rows,
            right.columns,
            left.columns,
            out,
            1,
            right.columns as isize,
            add,
            left.values.as_ptr(),
            left.column_stride as isize,
            left.row_stride as isize,
            right.values.as_ptr(),
            right.column_stride as isize,
            right.row_stride as isize,
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}
