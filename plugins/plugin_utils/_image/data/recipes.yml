---
# Revision 1 of the Swift images, after ModelScope's docker/Metax. docs/image.md lists where they depart from it.
# Released recipes never change; corrections go into revisions.yml.
# A recipe adds up its mode, its line, the line's block for that mode, then its profile and the profile's block for that
# mode. Lists grow, pins merge, and other keys are replaced. The first profile is the default.
#   torch:           the release that the image has before torch_packages are installed
#   torch_packages:  replace the installed builds; from MetaX's index, as vendor_packages are
#   overrides:       replace every other requirement on that name; uv only
#   builds_vllm:     false where the base's vLLM is kept, unless the user pins another
modes:
  fast:
    os_packages: [git]
  full:
    pins:
      base_image: registry.access.redhat.com/ubi9/ubi:9.6
      python: "3.12"
    os_packages:
      [python3-pip, hostname, unzip, vim, git, openblas-devel, make, cmake, ninja-build, gcc, g++, procps-ng,
       libibverbs, librdmacm, libibumad, binutils, numactl-libs]
    vendor_rpms: ["metax-driver-{maca}*", mxgvm, "maca_sdk-{maca}*"]
    tools: [pip, build]
    vendor_packages: [deepspeed]
    overrides: ["setuptools>=77.0.3,<80"]
    constraints: [pyarrow<26]
    removed: [flashinfer-python, cupy-cuda12x]

# What swift_image_lean adds to a recipe. The RPMs are those that MetaX leaves out of its own vLLM image.
#   build_only:  system packages that the last stage does without
lean:
  lean: true
  os_packages: [openblas]
  build_only: [unzip, vim, cmake, openblas-devel]
  removed_rpms: ["mcflashattn_{maca}", "mcflashinfer_{maca}", "mxreport-{maca}", "mccltests-{maca}"]

lines:
  "4.0":
    pins:
      swift: v4.0.0
      swift_commit: 5e853413bce67a41f329e7bf4c5b3fd443e4af20
      megatron: core_v0.15.0
      megatron_commit: 0d7e02bd26d3eb347ad8d1bef625002babfa6df7
      vllm: v0.11.2
      vllm_metax: v0.11.2
      vllm_metax_commit: 7eeeb9e523467e1c1484b2e8304c2b401e4f46a8
    vllm_build_requirements: requirements/build.txt
    fast:
      pins:
        base_image: mx-devops-acr-cn-shanghai.cr.volces.com/opensource/public-ai-release/maca/ms-swift:3.10.3-maca.ai3.3.0.16-torch2.6-py310-ubuntu22.04-amd64
    full:
      pins: {maca: 3.3.0, transformer_engine: "2.8"}
      os_packages: [openblas]
      overrides: [flash-linear-attention==0.1+metax3.3.0.2torch2.8, mcoplib==0.2.0+maca3.3.0.15.torch2.8]
      extra_requirements:
        [diffusers==0.35.2, evalscope, librosa, mpi4py, ms-opencompass, optimum==1.27.0, pytorchvideo,
         qwen_vl_utils==0.0.14, timm]
      removed_rpms: ["mcflashattn_{maca}", "mcflashinfer_{maca}", "mxreport-{maca}", "mccltests-{maca}"]

  "4.1":
    pins:
      swift: v4.1.0
      swift_commit: 5b40cf2b43051f42b396510590a5ed834b83e8e0
      megatron: core_v0.16.0
      megatron_commit: 3bec9aa97dda898d16ff5a89bac0ed2b6682b172
      vllm: v0.17.1
      vllm_metax: v0.17.0
      vllm_metax_commit: 14d1f8889bf08c3a368f572d885d04f95ea88dfb
    vllm_build_requirements: requirements/build.txt
    swift_extras: [megatron]
    extra_requirements: &extras
      [decord, diffusers==0.35.2, evalscope>=1.0.0, "evalscope[opencompass]", "evalscope[vlmeval]",
       keye_vl_utils>=1.5.2, librosa, mpi4py, optimum==1.27.0, pytorchvideo, qwen_omni_utils>=0.0.9,
       qwen_vl_utils==0.0.14, soundfile, timm]
    fast:
      pins:
        base_image: mx-devops-acr-cn-shanghai.cr.volces.com/opensource/public-ai-release/maca/ms-swift:4.0.4-maca.ai3.5.3.5-torch2.8-py312-ubuntu22.04-amd64
      tools: [cmake, ninja]
      constraints: [transformers<5.4.0]
    full:
      pins: {maca: 3.5.3, transformer_engine: 2.8.0}
      os_packages: [openblas]
      overrides:
        - datasets>=3.0,<4.0
        - flash-linear-attention==0.4.0+metax3.5.3.9torch2.8
        - mcoplib==0.4.2+maca3.5.3.20.torch2.8
        - transformers<5.4.0
      removed: [flash-linear-attention, fla-core]

  "4.2":
    pins:
      swift: v4.2.3
      swift_commit: a884c6f22339d041623e205032cb3dbd854eb085
      megatron: core_v0.16.0
      megatron_commit: 3bec9aa97dda898d16ff5a89bac0ed2b6682b172
      vllm: v0.20.0
      vllm_metax: v0.20.0
      vllm_metax_commit: 600f6b6dd5906c2253da2626e75efad410b9f3f6
      transformer_engine: 2.8.0+4a002bf5.maca3.5.3.105.torch2.8
    vllm_build_requirements: requirements/build/cuda.txt
    swift_extras: [megatron]
    extra_requirements: *extras
    fast:
      pins:
        base_image: mx-devops-acr-cn-shanghai.cr.volces.com/opensource/public-ai-release/maca/sglang:0.5.10-maca.ai3.7.1.12-torch2.8-py312-ubuntu22.04-amd64
      tools: [cmake, ninja]
      constraints: [transformers<5.4.0]
      removed: [torchao]
      upstream_tag_suffix: -with-metax-base
    full:
      pins: {maca: 3.7.0}
      overrides: ["datasets>=3.0,<4.0", mcoplib==0.4.5+maca3.7.0.37.torch2.8, transformers<5.4.0, numpy<2]

  "4.4":
    pins:
      swift: v4.4.0
      swift_commit: 0bf4560c321fea823c147461085d8a20a9cd762b
      megatron: core_v0.16.0
      megatron_commit: 3bec9aa97dda898d16ff5a89bac0ed2b6682b172
      vllm: v0.22.0
      vllm_metax: v0.22.0
      vllm_metax_commit: eda1e4107f73e24e0a983745b7921d254b06c1c5
    torch: "2.10"
    vllm_build_requirements: requirements/build/cuda.txt
    swift_extras: [megatron]
    extra_requirements: *extras
    fast:
      pins:
        base_image: mx-devops-acr-cn-shanghai.cr.volces.com/opensource/public-ai-release/maca/vllm-metax:0.22.0-maca.ai3.8.0.5-torch2.10-py312-ubuntu22.04-amd64
      builds_vllm: false
      tools: [cmake, ninja]
      constraints: [transformers<5.4.0]
      removed: [torchao]
      upstream_tag_suffix: -with-metax-base
    full:
      pins: {maca: 3.8.0}
      vendor_rpms: ["mctlass_{maca}*", "mctlassEx_{maca}*"]
      overrides: ["datasets>=3.0,<4.0", transformers<5.4.0, numpy==1.26.4, scipy==1.16.2]
    profiles:
      megatron:
        pins: {transformer_engine: 2.13.0}
        torch_packages:
          - torch==2.8.0+metax3.7.0.7
          - torchvision==0.15.1+metax3.7.0.7
          - flash_attn==2.6.3+metax3.7.0.7torch2.8
          - mctlassEx==0.1.1+metax3.7.0.7torch2.8
          - triton==3.0.0+metax3.7.0.7
        fast:
          vendor_packages: [apex==0.1+metax3.7.0.7, deep_ep==1.0.0+metax3.7.0.7torch2.8]
      vllm:
        vendor_packages: [mcoplib==0.4.7+maca3.8.0.23.torch2.10]
