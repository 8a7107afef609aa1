# A node's NICs, in an object named after the node. The names, the scope and the status subresource
# are those that cloudvision-job-kubernetes uses, so either project's agent can write these objects.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeinterfacestates.cloudvision.arista.io
spec:
  group: cloudvision.arista.io
  scope: Namespaced
  names:
    kind: NodeInterfaceState
    listKind: NodeInterfaceStateList
    plural: nodeinterfacestates
    singular: nodeinterfacestate
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Sync Status, type: string, jsonPath: .status.syncStatus}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: The network interfaces of the node that this object is named after.
          type: object
          properties:
            spec:
              description: Not read.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: What the node's agent last found.
              type: object
              properties:
                # A CRD's schema cannot say "a list or an object", so this field has no type.
                interfaces:
                  description: >-
                    The node's physical NICs: a list, or one object that stands for a list of one.
                    Each has name, mac, pciAddress, rdmaDevice, ip (its first IPv4 address) and, where
                    it has other addresses, ips (a list of them all). An SR-IOV physical function also
                    has totalvfs, numVfs and Vfs, a list whose items have the first six fields.
                    A bond's member has bond, the bond's name. A port on which LLDP is listened to has
                    lldp, with its state and the switch and port at the far end.
                    Empty or absent means unknown.
                  x-kubernetes-preserve-unknown-fields: true
                syncStatus:
                  description: Succeeded once the agent has written the interfaces.
                  type: string
