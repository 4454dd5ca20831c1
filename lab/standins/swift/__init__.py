"""The stand-in for the commands `swift` and `megatron`. It computes nothing, but meets, logs, saves and ends alike.

tests/contract/test_swift.py compares it with ms-swift. Its Megatron, DeepSpeed, FSDP and PPO follow their source.
"""
