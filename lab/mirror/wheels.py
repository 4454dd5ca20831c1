"""Two Python indexes: the vendor's, and a general one that holds the traps a real build meets."""

import base64
import hashlib
import re
import shutil
import zipfile
from pathlib import Path

from . import INPUTS, LAB, WWW

GENERAL = WWW / "pypi/simple"
VENDOR = WWW / "metax/r/maca-pypi/simple"

KERNELS = """causal_conv1d==1.5.4 dropout_layer_norm==0.1 flash_mla==1.0.1 fused_dense_lib==2.6.3 mamba_ssm==2.2.4
    rotary_emb==0.1 xentropy_cuda_lib==0.1""".split()
# What each tag of vLLM-metax asks of the vendor's index; a sample of the real lists.
PLUGIN_WHEELS = {
    "v0.11.2": """torch==2.8.0+metax3.3.0.2 torchvision==0.15.1+metax3.3.0.2 triton==3.0.0+metax3.3.0.2
        flashinfer==0.2.6+metax3.3.0.2torch2.8 flash_linear_attention==0.1+metax3.3.0.2torch2.8
        mcoplib==0.2.0+maca3.3.0.15.torch2.8""".split(),
    "v0.17.0": """torch==2.8.0+metax3.5.3.9 torchvision==0.15.1+metax3.5.3.9 triton==3.0.0+metax3.5.3.9
        flashinfer==0.2.6+metax3.5.3.9torch2.8 flash-linear-attention==0.4.0+metax3.5.3.9torch2.8
        mcoplib==0.4.2+maca3.5.3.20.torch2.8""".split(),
    "v0.20.0": """torch==2.8.0+metax3.7.0.7 torchvision==0.15.1+metax3.7.0.7 triton==3.0.0+metax3.7.0.7
        apex==0.1+metax3.7.0.7 flash_attn==2.6.3+metax3.7.0.7torch2.8 flashinfer==0.2.6+metax3.7.0.7torch2.8
        mctlassEx==0.1.1+metax3.7.0.7torch2.8 deep_ep==1.0.0+metax3.7.0.7torch2.8
        mcoplib==0.4.5+maca3.7.0.37.torch2.8 torchaudio==2.4.1+metax3.7.0.7""".split()
    + [f"{kernel}+metax3.7.0.7torch2.8" for kernel in KERNELS],
    "v0.22.0": """torch==2.10.0+metax3.8.0.7 torchvision==0.25.0+metax3.8.0.7 triton==3.6.0+metax3.8.0.7
        apex==0.1+metax3.8.0.7 flash_attn==2.6.3+metax3.8.0.7torch2.10 flashinfer==0.2.6+metax3.8.0.7torch2.10
        mctlassEx==0.1.1+metax3.8.0.7torch2.10 flash-linear-attention==0.5.0+metax3.8.0.7torch2.10""".split()
    + [f"{kernel}+metax3.8.0.7torch2.10" for kernel in KERNELS],
}
OTHER_VENDOR_WHEELS = [
    "transformer_engine==2.8.0+4a002bf5.maca3.5.3.105.torch2.8",
    "torch==2.6.0+metax.standin",
    "torchvision==0.0+metax.standin",
    "transformer_engine==2.13.0+2b7ba8da.maca3.7.1.0.torch2.8",
    "mcoplib==0.4.7+maca3.8.0.23.torch2.10",
    "deepspeed==0.16.5+maca3.5.3.15",
]
# Version 99 stands for "the newest", where no real version matters.
GENERAL_WHEELS = """
    torch==2.8.0 torch==2.13.0 torchvision==99 triton==99 deepspeed==99 torchao==99 flashinfer-python==99
    cupy-cuda12x==99 numpy==1.26.4 numpy==2.4.6 pyarrow==25.0.1 pyarrow==27.0.0 scipy==1.16.2 scipy==99
    transformers==4.57.6 transformers==5.3.0 transformers==5.12.1 datasets==3.6.0 datasets==4.8.4
    peft==0.17.0 peft==0.19.1 mcore-bridge==1.4.0 cmake==99 ninja==99 decord==99
    diffusers==0.35.2 diffusers==99 evalscope==99
    keye_vl_utils==1.5.2 librosa==99 mpi4py==99 optimum==1.27.0 optimum==99 pytorchvideo==99
    qwen_omni_utils==0.0.9 qwen_vl_utils==0.0.14 soundfile==99 timm==99 ms-opencompass==99
    flash-linear-attention==99 mcoplib==99 trl==0.29.1 deepspeed==0.16.5 opencv-python==99 ms-swift==4.4.3
""".split()
DEPENDENCIES = {
    "datasets": ["numpy", "pyarrow"],
    "deepspeed": ["torch", "ninja"],
    "evalscope": ["datasets", "transformers", "opencv-python"],
    "librosa": ["scipy"],
    "peft": ["torch", "transformers"],
    "timm": ["torch", "torchvision"],
    "transformer_engine": ["torch"],
    "transformers": ["numpy"],
}
# Modules that fail on import where the real ones do.
MODULES = {
    "scipy": {
        "scipy/optimize.py": "import numpy, scipy\n"
        "if scipy.__version__.split('.') >= ['1', '18'] and numpy.__version__ < '2':\n    numpy.long\n"
    },
    "opencv-python": {
        "cv2/__init__.py": "import os\nif not os.path.exists('/usr/lib/libGL.so.1'):\n"
        "    raise ImportError('libGL.so.1: cannot open shared object file: No such file or directory')\n"
    },
}
EXTRAS = {"evalscope": ["opencompass", "vlmeval"]}


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _folder(index: Path, name: str) -> Path:
    folder = index / _canonical(name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _record(name: str, text: str) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(text.encode())}\n"


def _write_wheel(index: Path, pin: str) -> None:
    name, version = pin.split("==")
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {needed}" for needed in DEPENDENCIES.get(name, [])]
    metadata += [f"Provides-Extra: {extra}" for extra in EXTRAS.get(name, [])]
    code = (LAB / "standins/torch_module.py").read_text() if name == "torch" else f"__version__ = {version!r}\n"
    files = {
        f"{module}/__init__.py": code,
        **MODULES.get(name, {}),
        f"{info}/METADATA": "\n".join(metadata) + "\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: lab\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(_record(*item) for item in files.items()) + f"{info}/RECORD,,\n"
    with zipfile.ZipFile(_folder(index, name) / f"{module}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def publish() -> None:
    names = {_canonical(pin.split("==")[0]): pin.split("==")[0] for pin in GENERAL_WHEELS}
    locked = [pin.split("==") for pin in (LAB / "locked.txt").read_text().splitlines()]
    for pin in GENERAL_WHEELS + [f"{names[name]}=={version}" for name, version in locked if name in names]:
        _write_wheel(GENERAL, pin)
    for pin in OTHER_VENDOR_WHEELS + [pin for pins in PLUGIN_WHEELS.values() for pin in pins]:
        _write_wheel(VENDOR, pin)
    for real in (INPUTS / "wheels").iterdir():
        shutil.copy(real, _folder(GENERAL, real.name.split("-")[0]))
