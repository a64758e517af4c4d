//! Loads the library, and turns its fatal errors into Rust errors.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;

use super::{install, layout};
use crate::{Error, Result};

pub(super) type RawModel = *mut c_void;
pub(super) type RawData = *mut c_void;
type Stage = unsafe extern "C-unwind" fn(RawModel, RawData);
type LogHandler = unsafe extern "C-unwind" fn(*const c_void);

/// MuJoCo's functions. They are `C-unwind` because [`on_log`] unwinds through them.
pub(super) struct Library {
    pub load_xml:
        unsafe extern "C-unwind" fn(*const c_char, *const c_void, *mut c_char, c_int) -> RawModel,
    pub delete_model: unsafe extern "C-unwind" fn(RawModel),
    pub id_to_name: unsafe extern "C-unwind" fn(RawModel, c_int, c_int) -> *const c_char,
    pub make_data: unsafe extern "C-unwind" fn(RawModel) -> RawData,
    pub delete_data: unsafe extern "C-unwind" fn(RawData),
    pub reset_data: Stage,
    pub forward: Stage,
    pub step: Stage,
    pub rne_post_constraint: Stage,
    _keep_loaded: libloading::Library,
}

/// The library, loaded once for the process.
pub(super) fn library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();
    let loaded = LIBRARY.get_or_init(|| {
        let path = install::library_path().map_err(|error| error.to_string())?;
        load(&path).map_err(|cause| {
            let detail = cause.source().map_or(String::new(), |source| format!(": {source}"));
            format!("cannot load {}: {cause}{detail}", path.display())
        })
    });
    loaded.as_ref().map_err(|message| Error::Input(message.clone()))
}

fn load(path: &std::path::Path) -> Result<Library, Box<dyn std::error::Error>> {
    // SAFETY: the signatures are those of mujoco.h at the version that is checked first.
    unsafe {
        let file = libloading::Library::new(path)?;
        let version = file.get::<unsafe extern "C" fn() -> c_int>("mj_version")?();
        if version != layout::VERSION {
            return Err(format!("its version is {version}, not {}", layout::VERSION).into());
        }
        // The default handler writes MUJOCO_LOG.TXT and exits the process.
        file.get::<unsafe extern "C" fn(LogHandler) -> LogHandler>("mju_setLogHandler")?(on_log);
        Ok(Library {
            load_xml: *file.get("mj_loadXML")?,
            delete_model: *file.get("mj_deleteModel")?,
            id_to_name: *file.get("mj_id2name")?,
            make_data: *file.get("mj_makeData")?,
            delete_data: *file.get("mj_deleteData")?,
            reset_data: *file.get("mj_resetData")?,
            forward: *file.get("mj_forward")?,
            step: *file.get("mj_step")?,
            rne_post_constraint: *file.get("mj_rnePostConstraint")?,
            _keep_loaded: file,
        })
    }
}

struct Fatal(String);

/// MuJoCo forbids a handler to return from an error, and allows it to throw.
/// Warnings are dropped: those that spoil a simulation also raise a counter, which is checked.
unsafe extern "C-unwind" fn on_log(message: *const c_void) {
    // SAFETY: `message` is an mjLogMessage, whose subject ends in a zero.
    unsafe {
        if field::<c_int>(message, layout::log::LEVEL) == layout::LOG_ERROR {
            let subject = CStr::from_ptr(message.byte_add(layout::log::SUBJECT).cast());
            resume_unwind(Box::new(Fatal(subject.to_string_lossy().into_owned())));
        }
    }
}

/// Runs calls into MuJoCo, and returns its fatal error if it raises one.
pub(super) fn guarded<T>(calls: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(calls)).map_err(|payload| match payload.downcast::<Fatal>() {
        Ok(fatal) => Error::Failed(format!("MuJoCo stopped: {}", fatal.0.trim())),
        Err(panic) => resume_unwind(panic),
    })
}

/// # Safety
/// `base` points to a struct with a `T` at `offset`.
pub(super) unsafe fn field<T: Copy>(base: *const c_void, offset: usize) -> T {
    unsafe { base.byte_add(offset).cast::<T>().read() }
}

/// # Safety
/// `base` points to a struct that has, at `offset`, a pointer to `length` values of `T`.
pub(super) unsafe fn array<T>(base: *const c_void, offset: usize, length: usize) -> *mut [T] {
    // An empty array's pointer may be null, which no slice may be.
    let start = if length == 0 { std::ptr::dangling_mut() } else { unsafe { field(base, offset) } };
    std::ptr::slice_from_raw_parts_mut(start, length)
}
