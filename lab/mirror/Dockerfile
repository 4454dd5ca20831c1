ARG TOOLS
FROM ${TOOLS}
COPY lab /opt/lab
RUN cd /opt && python3 -B -m lab.mirror
CMD ["sh", "/opt/lab/mirror/serve.sh"]
