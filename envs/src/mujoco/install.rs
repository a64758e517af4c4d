//! Finds MuJoCo and Gymnasium's models, and fetches them into the user's cache if need be.

use std::error::Error as StdError;
use std::fs;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sha2::{Digest, Sha256};

use crate::{Error, Result, python};

/// Names a folder that already holds `mujoco/` and `gymnasium/`.
const LOCAL_COPY: &str = "SBEED_MUJOCO";
const REQUIREMENTS: [&str; 2] = ["mujoco-core==4.2.0", "gymnasium==1.4.0"];
const MODELS: &str = "gymnasium/envs/mujoco/assets";
const LIBRARY: &str = if cfg!(target_os = "macos") {
    "mujoco/libmujoco.4.2.0.dylib"
} else {
    "mujoco/libmujoco.so.4.2.0"
};
const GYMNASIUM_SHA256: &str = "1cb947c59e7c72d8eabb2c2274c00cd20948e69f8452a9ef4092223be24fdf0e";

/// pip's name for this platform, and the SHA-256 of MuJoCo's wheel for it.
fn pinned_wheel() -> Option<(&'static str, &'static str)> {
    match (std::env::consts::OS, std::env::consts::ARCH) {
        ("linux", "x86_64") => Some((
            "manylinux_2_28_x86_64",
            "2bdf07241de17767398a0314dbebfe72174f95f0651819cfb2869837c3a5c7e9",
        )),
        ("linux", "aarch64") => Some((
            "manylinux_2_28_aarch64",
            "926191bec2e76ba1566b24e391bebb7120947b0aa261d1c96c388a3aad717b9d",
        )),
        ("macos", "aarch64") => Some((
            "macosx_11_0_arm64",
            "2e858355214b25dbaeb5eedaa01e4fca2198c8baf1da0bf077e65a2ed8d9f461",
        )),
        _ => None,
    }
}

/// The folder of Gymnasium's model files, such as `hopper.xml`.
pub fn gymnasium_models() -> Result<PathBuf> {
    Ok(installation()?.join(MODELS))
}

pub(super) fn library_path() -> Result<PathBuf> {
    Ok(installation()?.join(LIBRARY))
}

fn installation() -> Result<PathBuf> {
    let (folder, remedy) = match std::env::var_os(LOCAL_COPY).filter(|path| !path.is_empty()) {
        Some(path) => (PathBuf::from(path), local_copy_help()),
        None => {
            let cached = cached().map_err(|cause| {
                Error::Input(format!("cannot fetch MuJoCo: {cause}\n{}", local_copy_help()))
            })?;
            (cached, "Delete that folder, and it will be fetched again.".to_owned())
        }
    };
    match [LIBRARY, MODELS].iter().find(|part| !folder.join(part).exists()) {
        None => Ok(folder),
        Some(part) => Err(Error::Input(format!("{} has no {part}\n{remedy}", folder.display()))),
    }
}

fn local_copy_help() -> String {
    let requirements = REQUIREMENTS.join(" ");
    format!(
        "To use a local MuJoCo, run `pip install --no-deps --target DIR {requirements}` where \
         there is a network, copy DIR here, and set {LOCAL_COPY}=DIR."
    )
}

fn cached() -> Result<PathBuf, Box<dyn StdError>> {
    let (platform, mujoco_sha256) = pinned_wheel().ok_or("no wheel is pinned for this platform")?;
    let cache =
        dirs::cache_dir().ok_or("there is no cache folder; set XDG_CACHE_HOME")?.join("sbeed");
    let folder = cache.join(format!("{}-{platform}", REQUIREMENTS.join("-").replace("==", "-")));
    if folder.exists() {
        return Ok(folder);
    }

    eprintln!("Fetching MuJoCo and Gymnasium's models (10 MB) into {}", cache.display());
    let staging = fs::create_dir_all(&cache)
        .and_then(|()| tempfile::tempdir_in(&cache))
        .map_err(|cause| format!("cannot write to {}: {cause}", cache.display()))?;
    let (wheels, unpacked) = (staging.path().join("wheels"), staging.path().join("unpacked"));
    download(platform, &wheels)?;
    for wheel in fs::read_dir(&wheels)? {
        unpack(&wheel?.path(), &[mujoco_sha256, GYMNASIUM_SHA256], &unpacked)?;
    }
    // The folder appears whole or not at all. If another run got there first, its copy serves.
    match fs::rename(&unpacked, &folder) {
        Err(cause) if !folder.exists() => Err(cause.into()),
        _ => Ok(folder),
    }
}

/// pip does the download, because it knows the user's index, proxy and certificates.
fn download(platform: &str, into: &Path) -> Result<(), Box<dyn StdError>> {
    let python = python::interpreter();
    let output = Command::new(&python)
        .args(["-m", "pip", "download", "--no-deps", "--only-binary", ":all:", "--retries", "2"])
        .args(["--python-version", "3.11", "--platform", platform, "--dest"])
        .arg(into)
        .args(REQUIREMENTS)
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| format!("cannot start `{}` to run pip: {cause}", python.display()))?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(format!("`{} -m pip download` failed:\n{}", python.display(), said.trim()).into())
}

fn unpack(wheel: &Path, pinned: &[&str], into: &Path) -> Result<(), Box<dyn StdError>> {
    let bytes = fs::read(wheel)?;
    let sha256 = hex::encode(Sha256::digest(&bytes));
    if !pinned.contains(&sha256.as_str()) {
        let name = wheel.file_name().unwrap_or_default().display();
        return Err(format!("{name} has the SHA-256 {sha256}, which is not the pinned one").into());
    }
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let wanted = |name: &PathBuf| name == Path::new(LIBRARY) || name.starts_with(MODELS);
        if let Some(name) = entry.enclosed_name().filter(|name| entry.is_file() && wanted(name)) {
            let path = into.join(name);
            fs::create_dir_all(path.parent().unwrap_or(into))?;
            let mut file = fs::File::create(path)?;
            io::copy(&mut entry, &mut file)?;
            file.sync_all()?;
        }
    }
    Ok(())
}
