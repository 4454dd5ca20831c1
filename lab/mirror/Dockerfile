ARG TOOLS
FROM ${TOOLS}
COPY lab /opt/lab
# Packaging changes the files' times, so the simulator's bytecode must not depend on them.
RUN python3 -m compileall -q --invalidation-mode unchecked-hash /opt/lab/sim
RUN cd /opt && python3 -B -m lab.mirror
CMD ["sh", "/opt/lab/mirror/serve.sh"]
