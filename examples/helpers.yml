---
# TensorBoard and JupyterLab beside the idle process. Copy this into group_vars or host_vars, and define
# vault_helper_token as a long random word, such as that of `openssl rand -hex 24`.
#
# Both listen on loopback. Reach them with: ssh -L 6006:localhost:6006 -L 8888:localhost:8888 NODE
#   TensorBoard: http://localhost:6006/TOKEN/
#   JupyterLab:  http://localhost:8888/?token=TOKEN

swift_image_packages: [jupyterlab] # The image has TensorBoard already.

swift_container_env:
  HELPER_TOKEN: "{{ vault_helper_token }}"
  HELPER_ADDRESS: "{{ helper_address | default('127.0.0.1') }}"

swift_container_services:
  jupyter:
    port: 8888
    # Its root is the output volume, so that notebooks outlive the container.
    command:
      - sh
      - -c
      - >-
        JUPYTER_TOKEN="${HELPER_TOKEN:?}" exec python -m jupyterlab --allow-root --no-browser
        --ip="${HELPER_ADDRESS:-127.0.0.1}" --port=8888 --port-retries=0 --notebook-dir=/workspace/ms-swift/output

  tensorboard:
    port: 6006
    # TensorBoard has no login, so the token is the start of every address. Starting it from Python keeps the token
    # out of its log and out of ps. Its fast loader is off, since that opens a port without a token.
    command:
      - python
      - -c
      - |
        import os, signal
        from tensorboard.program import TensorBoard

        board = TensorBoard()
        board.configure(
            logdir="/workspace/ms-swift/output",
            host=os.environ.get("HELPER_ADDRESS") or "127.0.0.1",
            port=6006,
            path_prefix="/" + (os.environ.get("HELPER_TOKEN") or exit("HELPER_TOKEN is not set")),
            load_fast="false",
        )
        board.launch()
        print("TensorBoard is up on port 6006", flush=True)
        signal.pause()
