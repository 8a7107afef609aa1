# Go cross-compiles, so the build stage needs no emulation.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
RUN apt-get update && apt-get install -y --no-install-recommends libcap2-bin
WORKDIR /src
COPY go.mod ./
COPY cmd/go.mod cmd/go.sum cmd/
# Only the tests of cmd/ use this module, but Go reads the go.mod of every requirement.
COPY test/go.mod test/
RUN go -C cmd mod download
COPY . .
ARG TARGETARCH
RUN GOOS=linux GOARCH=$TARGETARCH make build-shipped OUT=/out/bin && mkdir -p /out/state/otelcol
# A container's NET_RAW reaches a user other than root only through the file. With "=ep" the agent could not start without it.
RUN setcap cap_net_raw=p /out/bin/interface-discovery

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bin/ /
COPY --from=build --chown=65532:65532 /out/state/ /var/lib/
COPY LICENSE /
COPY otelcol-config.yaml /etc/otelcol/
# So that `kubectl exec` finds fabricctl.
ENV PATH=/
USER 65532:65532
EXPOSE 8888 13133
# The Operator needs the collector here. The agent's DaemonSet names /interface-discovery.
ENTRYPOINT ["/otelcol-cloudvision"]
CMD ["--config=/etc/otelcol/otelcol-config.yaml"]
