# What has gone wrong on a node's ports in the last day, in an object named after the node.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeporthealths.fabricjobs.github.io
spec:
  group: fabricjobs.github.io
  scope: Namespaced
  names:
    kind: NodePortHealth
    listKind: NodePortHealthList
    plural: nodeporthealths
    singular: nodeporthealth
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Reported, type: date, jsonPath: .status.time}
        - {name: Stopped, type: boolean, jsonPath: .status.stopped}
      schema:
        openAPIV3Schema:
          description: The health of the physical ports of the node that this object is named after.
          type: object
          properties:
            # It is no subresource, so that a report takes one request. Helm never upgrades a CRD, so it keeps any field.
            status:
              description: >-
                The agent's last report. time is when the ports were read, ports has the periods for which each
                was measured, and episodes has what went wrong in them.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                time: {type: string, format: date-time}
                stopped: {type: boolean}
