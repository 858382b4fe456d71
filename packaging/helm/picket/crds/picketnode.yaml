apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: picketnodes.picket.policy
spec:
  group: picket.policy
  scope: Cluster
  names: {kind: PicketNode, singular: picketnode, plural: picketnodes, categories: [picket]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Engine, type: string, jsonPath: .status.engine}
        - {name: Version, type: string, jsonPath: .status.version}
        - {name: Policies, type: integer, jsonPath: .status.policyCount}
        - {name: Uncovered, type: integer, jsonPath: .status.uncoveredCount}
        - {name: Problems, type: integer, jsonPath: .status.problemCount}
        - {name: Reported, type: date, jsonPath: .status.time}
      schema:
        openAPIV3Schema:
          description: What the node of this name enforces. That node writes it, and none reads it.
          type: object
          properties:
            status:
              type: object
              properties:
                time:
                  description: A node writes when something changes, and at least every 15 minutes.
                  type: string
                  format: date-time
                version: {type: string, description: Picket's.}
                engine: {type: string, description: "lsm, landlock or none."}
                policyCount: {type: integer}
                uncoveredCount: {type: integer}
                problemCount: {type: integer, description: The node's and its policies' together.}
                policies:
                  description: In the order in which they are tried.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      observedGeneration: {type: integer, description: The latest that has come.}
                      generation:
                        description: The one whose policy is in force. With 0, its pods cannot start.
                        type: integer
                      sha256: {type: string, description: "Of spec.policy, as events have it."}
                      mode: {type: string, description: enforce or audit.}
                      problem: {type: string}
                uncovered:
                  description: The first 20 running containers that lack the policy that selects them.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace: {type: string}
                      pod: {type: string}
                      container: {type: string}
                      reason: {type: string}
                problems:
                  type: array
                  items: {type: string}
