organization: {id: acme, name: Acme}
policy: policy.cedar
agents:
  - id: researcher
    name: Researcher
    sponsor: alice
    delegable: true
    boundary: ["research:*", "documents:*"]
    key: researcher/key
    skills:
      - {id: research/report, action: "research:use"}
  - id: library
    name: Library
    sponsor: alice
    skills:
      - {id: documents/publish, action: "documents:publish"}
