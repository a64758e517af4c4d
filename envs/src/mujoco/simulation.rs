//! The moving state of a model.

use std::ffi::c_int;
use std::sync::Arc;

use super::Model;
use super::layout::{self, data, model};
use super::library::{RawData, array, field, guarded};
use crate::batch::expect_length;
use crate::{Error, Result};

/// An array of mjData.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Array {
    /// `qpos`
    Positions,
    /// `qvel`
    Velocities,
    /// `ctrl`
    Controls,
    /// `xpos`, 3 for each body.
    BodyPositions,
    /// `xmat`, 9 for each body.
    BodyRotations,
    /// `xipos`, 3 for each body.
    BodyCentres,
    /// `site_xpos`, 3 for each site.
    SitePositions,
    /// `cinert`, 10 for each body.
    BodyInertias,
    /// `cvel`, 6 for each body.
    BodyVelocities,
    /// `cfrc_ext`, 6 for each body. Zero until [`Simulation::compute_contact_forces`].
    ContactForces,
    /// `qfrc_actuator`
    ActuatorForces,
    /// `qfrc_constraint`
    ConstraintForces,
    /// `sensordata`
    Sensors,
}

impl Array {
    /// The offset of the array's pointer in mjData, and its length.
    fn place(self, of: &Model) -> (usize, usize) {
        let (offset, count, each) = match self {
            Self::Positions => (data::QPOS, model::NQ, 1),
            Self::Velocities => (data::QVEL, model::NV, 1),
            Self::Controls => (data::CTRL, model::NU, 1),
            Self::BodyPositions => (data::XPOS, model::NBODY, 3),
            Self::BodyRotations => (data::XMAT, model::NBODY, 9),
            Self::BodyCentres => (data::XIPOS, model::NBODY, 3),
            Self::SitePositions => (data::SITE_XPOS, model::NSITE, 3),
            Self::BodyInertias => (data::CINERT, model::NBODY, 10),
            Self::BodyVelocities => (data::CVEL, model::NBODY, 6),
            Self::ContactForces => (data::CFRC_EXT, model::NBODY, 6),
            Self::ActuatorForces => (data::QFRC_ACTUATOR, model::NV, 1),
            Self::ConstraintForces => (data::QFRC_CONSTRAINT, model::NV, 1),
            Self::Sensors => (data::SENSORDATA, model::NSENSORDATA, 1),
        };
        (offset, of.size(count) * each)
    }

    /// The array's length in a simulation of this model.
    pub fn length(self, of: &Model) -> usize {
        self.place(of).1
    }
}

/// The warnings after which MuJoCo carries on, but with a reset state or missing contacts.
const FAULTS: [(usize, &str); 6] = [
    (data::WARNING_BADQPOS, "the simulation is unstable: a position is NaN or huge"),
    (data::WARNING_BADQVEL, "the simulation is unstable: a velocity is NaN or huge"),
    (data::WARNING_BADQACC, "the simulation is unstable: an acceleration is NaN or huge"),
    (data::WARNING_BADCTRL, "the simulation is unstable: a control is NaN or huge"),
    (data::WARNING_CONTACTFULL, "the simulation dropped contacts: raise the model's <size memory>"),
    (
        data::WARNING_CNSTRFULL,
        "the simulation dropped constraints: raise the model's <size memory>",
    ),
];

/// One mjData, with its model.
pub struct Simulation {
    model: Arc<Model>,
    pub(super) raw: RawData,
}

// SAFETY: an mjData belongs to no thread, and only `&mut self` methods write to it.
unsafe impl Send for Simulation {}

impl Simulation {
    /// A simulation at rest in the model's reference pose.
    pub fn new(model: Arc<Model>) -> Result<Self> {
        // SAFETY: here and below, the model is alive and the data were made from it.
        let raw = guarded(|| unsafe { (model.library.make_data)(model.raw) })?;
        if raw.is_null() {
            return Err(Error::Failed("MuJoCo could not allocate a simulation".to_owned()));
        }
        Ok(Self { model, raw })
    }

    /// The model that is simulated.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// An array as the last call left it. After a step, derived ones lag `qpos` by a substep.
    pub fn read(&self, which: Array) -> &[f64] {
        let (offset, length) = which.place(&self.model);
        // SAFETY: the place is mjdata.h's, and the borrow keeps MuJoCo from writing meanwhile.
        unsafe { &*array(self.raw, offset, length) }
    }

    fn write(&mut self, which: Array, values: &[f64]) -> Result<()> {
        let (offset, length) = which.place(&self.model);
        expect_length("values for the simulation", values.len(), length)?;
        // SAFETY: as in `read`, and the borrow is exclusive.
        unsafe { &mut *array(self.raw, offset, length) }.copy_from_slice(values);
        Ok(())
    }

    /// Forgets the past, sets `qpos` and `qvel`, and computes all that follows from them.
    pub fn restart(&mut self, positions: &[f64], velocities: &[f64]) -> Result<()> {
        guarded(|| unsafe { (self.model.library.reset_data)(self.model.raw, self.raw) })?;
        self.write(Array::Positions, positions)?;
        self.write(Array::Velocities, velocities)?;
        guarded(|| unsafe { (self.model.library.forward)(self.model.raw, self.raw) })
    }

    /// Holds the controls for some physics steps. Fails if the simulation became unstable.
    pub fn advance(&mut self, controls: &[f64], substeps: usize) -> Result<()> {
        self.write(Array::Controls, controls)?;
        for _ in 0..substeps {
            guarded(|| unsafe { (self.model.library.step)(self.model.raw, self.raw) })?;
            // SAFETY: each offset is that of an int in mjData.
            let raised = |offset| unsafe { field::<c_int>(self.raw, offset) } > 0;
            if let Some((_, fault)) = FAULTS.iter().find(|(offset, _)| raised(*offset)) {
                return Err(Error::Failed((*fault).to_owned()));
            }
        }
        // MuJoCo would notice only in the next step, after this one's reward was paid.
        let state = self.read(Array::Positions).iter().chain(self.read(Array::Velocities));
        if !state.into_iter().all(|x| x.abs() <= layout::MAXVAL as f64) {
            return Err(Error::Failed(
                "the simulation is unstable: its state is NaN or huge".to_owned(),
            ));
        }
        Ok(())
    }

    /// Fills [`Array::ContactForces`], which a step does not.
    pub fn compute_contact_forces(&mut self) -> Result<()> {
        guarded(|| unsafe { (self.model.library.rne_post_constraint)(self.model.raw, self.raw) })
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        // After a fatal error MuJoCo may refuse, and then the memory is only leaked.
        let _ = guarded(|| unsafe { (self.model.library.delete_data)(self.raw) });
    }
}
