FROM --platform=$BUILDPLATFORM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .

# The model's folder has the model's name, so the default settings find it from
# the working directory, and a config file can still name another.
ARG MODEL=ibm-granite/granite-embedding-107m-multilingual
RUN --mount=type=cache,target=/root/.cache \
    CGO_ENABLED=0 go run -trimpath ./cmd/proxy model pull "$MODEL" --to "out/models/$MODEL" && \
    chmod -R a+rX out/models && mkdir out/cache out/state

ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/root/.cache \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o out/toolsift ./cmd/proxy

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /src/out/models /models
COPY --from=build --chown=65532:65532 /src/out/cache /cache
COPY --from=build --chown=65532:65532 /src/out/state /state
COPY --from=build /src/out/toolsift /usr/local/bin/toolsift
COPY --chmod=0755 deploy/image /etc/toolsift
ENV TOOLSIFT_CONFIG=/etc/toolsift/config.yaml XDG_CACHE_HOME=/cache XDG_STATE_HOME=/state HF_HUB_OFFLINE=1
VOLUME /state
WORKDIR /models
USER 65532:65532
EXPOSE 8484 8485
HEALTHCHECK --interval=10s --timeout=5s CMD ["/usr/local/bin/toolsift", "health"]
ENTRYPOINT ["/usr/local/bin/toolsift"]
CMD ["serve"]
