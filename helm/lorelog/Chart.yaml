apiVersion: v2
name: lorelog
description: Sessions and memory for AI agent fleets
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0" # the sleep action before a stop
