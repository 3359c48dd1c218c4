apiVersion: v2
name: tools-bundle
version: 1.0.0
