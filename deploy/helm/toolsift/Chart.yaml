apiVersion: v2
name: toolsift
description: toolsift as a shared gateway, with replicas that keep their state in Valkey
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0" # The pods use the sleep action of preStop.
