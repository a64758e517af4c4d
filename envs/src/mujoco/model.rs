//! A compiled MJCF model.

use std::ffi::{CStr, CString, c_int};
use std::ops::Range;
use std::path::Path;

use super::layout::{self, model as at};
use super::library::{Library, RawModel, array, field, guarded, library};
use crate::{Error, Result, suggestion};

/// A compiled model, which any number of simulations share.
pub struct Model {
    pub(super) library: &'static Library,
    pub(super) raw: RawModel,
}

// SAFETY: nothing writes to an mjModel after it is compiled.
unsafe impl Send for Model {}
unsafe impl Sync for Model {}

/// A kind of named thing in a model.
#[derive(Clone, Copy, Debug)]
pub enum Object {
    /// A `<body>`.
    Body,
    /// A `<joint>` or `<freejoint>`.
    Joint,
    /// A `<site>`.
    Site,
    /// A child of `<sensor>`.
    Sensor,
}

impl Model {
    /// Compiles an MJCF file, with its includes and meshes.
    pub fn load(path: &Path) -> Result<Self> {
        let library = library()?;
        let refuse = |cause: &str| Error::Input(format!("{}: {}", path.display(), cause.trim()));
        std::fs::metadata(path).map_err(|cause| refuse(&cause.to_string()))?;
        let name = CString::new(path.as_os_str().as_encoded_bytes())
            .map_err(|cause| refuse(&cause.to_string()))?;
        let mut message = [0u8; 2048];
        let (buffer, size) = (message.as_mut_ptr().cast(), message.len() as c_int);
        // SAFETY: MuJoCo writes at most `size` bytes to the buffer.
        let raw = guarded(|| unsafe {
            (library.load_xml)(name.as_ptr(), std::ptr::null(), buffer, size)
        })
        .map_err(|cause| refuse(&cause.to_string()))?;
        if raw.is_null() {
            let message = CStr::from_bytes_until_nul(&message).unwrap_or_default();
            return Err(refuse(&message.to_string_lossy()));
        }
        Ok(Self { library, raw })
    }

    /// One of mjModel's `mjtSize` fields.
    pub(super) fn size(&self, offset: usize) -> usize {
        // SAFETY: every caller passes the offset of such a field.
        unsafe { field::<i64>(self.raw, offset) as usize }
    }

    /// The seconds that one physics step simulates.
    pub fn timestep(&self) -> f64 {
        // SAFETY: the field is an mjtNum.
        unsafe { field(self.raw, at::OPT_TIMESTEP) }
    }

    /// `qpos` in the model's reference pose.
    pub fn initial_positions(&self) -> &[f64] {
        // SAFETY: type and length are mjmodel.h's, as in the methods below.
        unsafe { &*array(self.raw, at::QPOS0, self.size(at::NQ)) }
    }

    /// The mass of each body.
    pub fn masses(&self) -> &[f64] {
        unsafe { &*array(self.raw, at::BODY_MASS, self.size(at::NBODY)) }
    }

    /// The range of each control, which is infinite where the model gives none.
    pub fn control_bounds(&self) -> Vec<[f64; 2]> {
        let ranges: &[[f64; 2]] =
            unsafe { &*array(self.raw, at::ACTUATOR_CTRLRANGE, self.size(at::NU)) };
        let unbounded = [f64::NEG_INFINITY, f64::INFINITY];
        ranges.iter().map(|&range| if range[0] < range[1] { range } else { unbounded }).collect()
    }

    /// Where a joint's entries lie in `qpos`, and where in `qvel`.
    pub(crate) fn joint_ranges(&self, joint: usize) -> [Range<usize>; 2] {
        [(at::JNT_QPOSADR, at::NQ), (at::JNT_DOFADR, at::NV)]
            .map(|(starts, total)| self.span(starts, at::NJNT, joint, total))
    }

    /// Where a sensor's entries lie in `sensordata`.
    pub(crate) fn sensor_range(&self, sensor: usize) -> Range<usize> {
        self.span(at::SENSOR_ADR, at::NSENSOR, sensor, at::NSENSORDATA)
    }

    /// Each object's entries reach to where the next one's start.
    fn span(&self, starts: usize, count: usize, index: usize, total: usize) -> Range<usize> {
        let starts: &[c_int] = unsafe { &*array(self.raw, starts, self.size(count)) };
        starts[index] as usize
            ..starts.get(index + 1).map_or(self.size(total), |&next| next as usize)
    }

    /// The index of a named object among those of its kind.
    pub fn find(&self, kind: Object, name: &str) -> Result<usize> {
        let (word, code, count) = match kind {
            Object::Body => ("body", layout::OBJ_BODY, at::NBODY),
            Object::Joint => ("joint", layout::OBJ_JOINT, at::NJNT),
            Object::Site => ("site", layout::OBJ_SITE, at::NSITE),
            Object::Sensor => ("sensor", layout::OBJ_SENSOR, at::NSENSOR),
        };
        let name_of = |id: usize| {
            // SAFETY: the id is in range, and the name is null or lives as long as the model.
            let name = unsafe { (self.library.id_to_name)(self.raw, code, id as c_int) };
            (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy())
        };
        let names: Vec<_> = (0..self.size(count)).map(name_of).collect();
        names.iter().position(|known| known.as_deref() == Some(name)).ok_or_else(|| {
            let hint = suggestion(name, names.iter().flatten());
            Error::Input(format!("the model has no {word} `{name}`; {hint}"))
        })
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: every simulation holds the model, so none is left.
        unsafe { (self.library.delete_model)(self.raw) }
    }
}
