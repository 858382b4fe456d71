apiVersion: v2
name: picket
description: Confines pods by the cluster's PicketPolicy objects, from their first instruction
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
