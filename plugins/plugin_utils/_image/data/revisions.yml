---
# What each later revision adds to recipes.yml, in the same shape. docs/image.md gives the reasons.
# A released revision never changes, and neither do its locks: that would give every fleet a new image.
#   mends:        what the table tells a fleet that has an older revision
#   lock_date:    `make locks` takes no file that was published later
#   loosened:     vLLM and its plugin take any version of these; it stands in for the overrides that pip lacks
#   other_torch:  builds that may stay beside another torch than theirs, for want of a better one
2:
  mends: >-
    locks the Python packages, corrects scipy, transformers and the wheels built for another torch, and adds libGL and
    DeepSpeed
  modes:
    fast:
      os_packages: [libgl1, libglib2.0-0]
      vendor_packages: [deepspeed==0.16.5]
      constraints: [scipy<1.18]
    full:
      uv: 0.13.15
      os_packages: [mesa-libGL, glib2]
      vendor_packages: [deepspeed==0.16.5]
      constraints: [scipy<1.18]
  lines:
    "4.0":
      lock_date: "2026-03-11"
      constraints: [transformers<5]
      full:
        overrides: [numpy<2]
    "4.1":
      lock_date: "2026-05-07"
      fast:
        loosened: [opencv-python-headless]
      full:
        overrides: [numpy<2]
    "4.2":
      lock_date: "2026-06-16"
      fast:
        loosened: [opencv-python-headless, transformers]
    "4.4":
      lock_date: "2026-07-22"
      fast:
        loosened: [opencv-python-headless, transformers]
      profiles:
        megatron:
          pins: {transformer_engine: 2.13.0+2b7ba8da.maca3.7.1.0.torch2.8}
          torch_packages:
            - causal_conv1d==1.5.4+metax3.7.0.7torch2.8
            - dropout_layer_norm==0.1+metax3.7.0.7torch2.8
            - flash_mla==1.0.1+metax3.7.0.7torch2.8
            - flashinfer==0.2.6+metax3.7.0.7torch2.8
            - fused_dense_lib==2.6.3+metax3.7.0.7torch2.8
            - mamba_ssm==2.2.4+metax3.7.0.7torch2.8
            - rotary_emb==0.1+metax3.7.0.7torch2.8
            - xentropy_cuda_lib==0.1+metax3.7.0.7torch2.8
            - torchaudio==2.4.1+metax3.7.0.7
          other_torch: [block-sparse-attn, flash-linear-attention, mcoplib, torchcodec, vllm-metax]
          full:
            torch_packages: [apex==0.1+metax3.7.0.7]
