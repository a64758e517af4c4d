"""Writes src/mujoco/layout.rs from the headers of the installed `mujoco` package.

Run it after changing the pinned MuJoCo, or to reach another field. It needs a C compiler.
"""

import subprocess
import tempfile
from pathlib import Path

import mujoco

MODEL = """nq nv nu nbody njnt nsite nsensor nsensordata opt.timestep qpos0 body_mass
actuator_ctrlrange jnt_qposadr jnt_dofadr sensor_adr ngeom nmat nmesh nmeshvert geom_type geom_size
geom_rgba geom_matid geom_group geom_dataid mat_rgba mesh_vertadr mesh_vertnum mesh_vert"""
DATA = """qpos qvel ctrl xpos xmat xipos site_xpos cinert cvel cfrc_ext qfrc_actuator
qfrc_constraint sensordata geom_xpos geom_xmat"""
WARNINGS = "BADQPOS BADQVEL BADQACC BADCTRL CONTACTFULL CNSTRFULL"
CODES = """LOG_ERROR OBJ_BODY OBJ_JOINT OBJ_SITE OBJ_SENSOR GEOM_PLANE GEOM_SPHERE GEOM_CAPSULE
GEOM_ELLIPSOID GEOM_CYLINDER GEOM_BOX GEOM_MESH"""


def text(line: str) -> str:
    return f'puts("{line}");'


def constant(name: str, kind: str, value: str, indent: str = "") -> str:
    return f'printf("{indent}pub const {name}: {kind} = %lld;\\n", (long long)({value}));'


def module(name: str, struct: str, fields: dict[str, str]) -> list[str]:
    offsets = [constant(k, "usize", f"offsetof({struct}, {v})", "    ") for k, v in fields.items()]
    return [text(f"\\n/// Offsets in {struct}.\\npub mod {name} {{"), *offsets, text("}")]


def named(fields: str) -> dict[str, str]:
    return {field.upper().replace(".", "_"): field for field in fields.split()}


def main() -> None:
    warnings = {f"WARNING_{w}": f"warning[mjWARN_{w}].number" for w in WARNINGS.split()}
    lines = [
        text("//! MuJoCo's layout on 64-bit platforms. Written by scripts/mujoco_layout.py.\\n"),
        constant("VERSION", "i32", "mjVERSION_HEADER"),
        constant("MAXVAL", "i64", "mjMAXVAL"),
        *(constant(code, "i32", f"mj{code}") for code in CODES.split()),
        *module("log", "mjLogMessage", named("level subject")),
        *module("model", "mjModel", named(MODEL)),
        *module("data", "mjData", named(DATA) | warnings),
    ]
    headers = "".join(f"#include <{name}.h>\n" for name in ("stddef", "stdio", "mujoco/mujoco"))
    source = headers + "int main(void) {\n" + "\n".join(lines) + "\n}\n"
    include = Path(mujoco.__file__).parent / "include"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "layout"
        compiler = ["cc", "-I", str(include), "-x", "c", "-", "-o", str(program)]
        subprocess.run(compiler, input=source, text=True, check=True)
        layout = subprocess.check_output([program])
    (Path(__file__).parents[1] / "src/mujoco/layout.rs").write_bytes(layout)


if __name__ == "__main__":
    main()
