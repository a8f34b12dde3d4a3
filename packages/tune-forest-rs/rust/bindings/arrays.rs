//! Arrays for results. Python's `numpy.zeros` makes them, because it raises `MemoryError` where
//! rust-numpy's constructors panic.

use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::memory::check_headroom;

static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

pub type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// An array of `len` zeros, after `fill` has written to it.
pub fn array_with<T: Element>(
    py: Python<'_>,
    len: usize,
    fill: impl FnOnce(&mut [T]) -> PyResult<()>,
) -> PyResult<Array<'_, T>> {
    check_headroom()?;
    let zeros = ZEROS.import(py, "numpy", "zeros")?;
    let array: Array<T> = zeros.call1((len, T::get_dtype(py)))?.cast_into()?;
    check_headroom()?;
    fill(array.try_readwrite()?.as_slice_mut()?)?;
    Ok(array)
}

pub fn array_of<T: Element>(
    py: Python<'_>,
    items: impl ExactSizeIterator<Item = T>,
) -> PyResult<Array<'_, T>> {
    array_with(py, items.len(), |cells| {
        write(cells, items);
        Ok(())
    })
}

pub fn write<T>(cells: &mut [T], items: impl Iterator<Item = T>) {
    for (cell, item) in cells.iter_mut().zip(items) {
        *cell = item;
    }
}
