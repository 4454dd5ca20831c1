---
# The Swift images, after ModelScope's docker/Metax. docs/image.md lists where they depart from it.
# A recipe is its mode's block, then its line's, then the line's block for that mode; later keys win, and pins merge.
modes:
  fast:
    os_packages: [git]
    tools: [cmake, ninja]
    constraints: [transformers<5.4.0]
    upstream_tag_suffix: -with-metax-base
  full:
    pins:
      base_image: registry.access.redhat.com/ubi9/ubi:9.6
      python: "3.12"
    os_packages:
      [python3-pip, hostname, unzip, vim, git, openblas-devel, make, cmake, ninja-build, gcc, g++, procps-ng,
       libibverbs, librdmacm, libibumad, binutils, numactl-libs]
    tools: [pip, build]
    vendor_packages: [deepspeed]
    constraints: [pyarrow<26]
    removed: [flashinfer-python, cupy-cuda12x]

lines:
  "4.4":
    pins:
      swift: v4.4.0
      swift_commit: 0bf4560c321fea823c147461085d8a20a9cd762b
      megatron: core_v0.16.0
      megatron_commit: 3bec9aa97dda898d16ff5a89bac0ed2b6682b172
      maca: 3.8.0
      transformer_engine: 2.13.0
    # There is no Transformer Engine for torch 2.10, so these replace their torch 2.10 builds.
    torch_packages:
      - torch==2.8.0+metax3.7.0.7
      - torchvision==0.15.1+metax3.7.0.7
      - flash_attn==2.6.3+metax3.7.0.7torch2.8
      - mctlassEx==0.1.1+metax3.7.0.7torch2.8
      - triton==3.0.0+metax3.7.0.7
    swift_extras: [megatron]
    extra_requirements:
      - decord
      - diffusers==0.35.2
      - evalscope>=1.0.0
      - evalscope[opencompass]
      - evalscope[vlmeval]
      - keye_vl_utils>=1.5.2
      - librosa
      - mpi4py
      - optimum==1.27.0
      - pytorchvideo
      - qwen_omni_utils>=0.0.9
      - qwen_vl_utils==0.0.14
      - soundfile
      - timm
    fast:
      pins:
        base_image: mx-devops-acr-cn-shanghai.cr.volces.com/opensource/public-ai-release/maca/vllm-metax:0.22.0-maca.ai3.8.0.5-torch2.10-py312-ubuntu22.04-amd64
      vendor_packages: [apex==0.1+metax3.7.0.7, deep_ep==1.0.0+metax3.7.0.7torch2.8]
      removed: [torchao]
    full:
      pins:
        vllm: v0.22.0
        vllm_metax: v0.22.0
        vllm_metax_commit: eda1e4107f73e24e0a983745b7921d254b06c1c5
      vllm_build_requirements: requirements/build/cuda.txt
      vendor_rpms: ["metax-driver-{maca}*", mxgvm, "maca_sdk-{maca}*", "mctlass_{maca}*", "mctlassEx_{maca}*"]
      overrides:
        - setuptools>=77.0.3,<80
        - datasets>=3.0,<4.0
        - transformers<5.4.0
        - numpy==1.26.4
        - scipy==1.16.2
