apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: picketpolicies.picket.policy
spec:
  group: picket.policy
  scope: Cluster
  names: {kind: PicketPolicy, singular: picketpolicy, plural: picketpolicies, categories: [picket]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Priority, type: integer, jsonPath: .spec.priority}
        - {name: Namespaces, type: string, jsonPath: .spec.namespaces}
        - {name: Generation, type: integer, jsonPath: .metadata.generation}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            Confines the pods that it selects. It has no status, since every node watches it: each
            node's PicketNode says what is in force there.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [namespaces, policy]
              properties:
                namespaces:
                  description: Names, or globs with * and ?. A pod must be in one of them.
                  type: array
                  minItems: 1
                  maxItems: 256
                  items: {type: string, pattern: "^[a-z0-9*?-]{1,63}$"}
                podSelector:
                  description: A label selector. With none, every pod in those namespaces.
                  type: object
                  properties:
                    matchLabels:
                      type: object
                      maxProperties: 64
                      additionalProperties:
                        type: string
                        pattern: "^[A-Za-z0-9_.-]{0,63}$"
                    matchExpressions:
                      type: array
                      maxItems: 64
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string, pattern: "^[A-Za-z0-9_./-]{1,317}$"}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values:
                            type: array
                            maxItems: 256
                            items: {type: string, pattern: "^[A-Za-z0-9_.-]{0,63}$"}
                        x-kubernetes-validations:
                          - rule: >-
                              (self.operator in ['In', 'NotIn']) ==
                              (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values, and the other operators take none
                priority:
                  description: >-
                    A pod gets one policy: of those that select it, the one with the highest
                    priority, and then the first by name.
                  type: integer
                  format: int32
                  default: 0
                policy:
                  description: The text of a policy file. It may extend presets, but no other file.
                  type: string
                  minLength: 1
                  maxLength: 262144
