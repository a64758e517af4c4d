//! MuJoCo's layout on 64-bit platforms. Written by scripts/mujoco_layout.py.

pub const VERSION: i32 = 4002000;
pub const MAXVAL: i64 = 10000000000;
pub const LOG_ERROR: i32 = 3;
pub const OBJ_BODY: i32 = 1;
pub const OBJ_JOINT: i32 = 3;
pub const OBJ_SITE: i32 = 6;
pub const OBJ_SENSOR: i32 = 20;
pub const GEOM_PLANE: i32 = 0;
pub const GEOM_SPHERE: i32 = 2;
pub const GEOM_CAPSULE: i32 = 3;
pub const GEOM_ELLIPSOID: i32 = 4;
pub const GEOM_CYLINDER: i32 = 5;
pub const GEOM_BOX: i32 = 6;
pub const GEOM_MESH: i32 = 7;

/// Offsets in mjLogMessage.
pub mod log {
    pub const LEVEL: usize = 0;
    pub const SUBJECT: usize = 8;
}

/// Offsets in mjModel.
pub mod model {
    pub const NQ: usize = 0;
    pub const NV: usize = 8;
    pub const NU: usize = 16;
    pub const NBODY: usize = 48;
    pub const NJNT: usize = 88;
    pub const NSITE: usize = 144;
    pub const NSENSOR: usize = 528;
    pub const NSENSORDATA: usize = 776;
    pub const OPT_TIMESTEP: usize = 824;
    pub const QPOS0: usize = 1832;
    pub const BODY_MASS: usize = 1984;
    pub const ACTUATOR_CTRLRANGE: usize = 5168;
    pub const JNT_QPOSADR: usize = 2152;
    pub const JNT_DOFADR: usize = 2160;
    pub const SENSOR_ADR: usize = 5280;
    pub const NGEOM: usize = 136;
    pub const NMAT: usize = 456;
    pub const NMESH: usize = 288;
    pub const NMESHVERT: usize = 296;
    pub const GEOM_TYPE: usize = 2472;
    pub const GEOM_SIZE: usize = 2584;
    pub const GEOM_RGBA: usize = 2680;
    pub const GEOM_MATID: usize = 2520;
    pub const GEOM_GROUP: usize = 2528;
    pub const GEOM_DATAID: usize = 2512;
    pub const MAT_RGBA: usize = 4408;
    pub const MESH_VERTADR: usize = 3736;
    pub const MESH_VERTNUM: usize = 3744;
    pub const MESH_VERT: usize = 3856;
}

/// Offsets in mjData.
pub mod data {
    pub const QPOS: usize = 160696;
    pub const QVEL: usize = 160704;
    pub const CTRL: usize = 160752;
    pub const XPOS: usize = 160856;
    pub const XMAT: usize = 160872;
    pub const XIPOS: usize = 160880;
    pub const SITE_XPOS: usize = 160944;
    pub const CINERT: usize = 161016;
    pub const CVEL: usize = 161328;
    pub const CFRC_EXT: usize = 161520;
    pub const QFRC_ACTUATOR: usize = 161456;
    pub const QFRC_CONSTRAINT: usize = 161488;
    pub const SENSORDATA: usize = 160824;
    pub const GEOM_XPOS: usize = 160920;
    pub const GEOM_XMAT: usize = 160936;
    pub const WARNING_BADQPOS: usize = 160292;
    pub const WARNING_BADQVEL: usize = 160300;
    pub const WARNING_BADQACC: usize = 160308;
    pub const WARNING_BADCTRL: usize = 160316;
    pub const WARNING_CONTACTFULL: usize = 160276;
    pub const WARNING_CNSTRFULL: usize = 160284;
}
