organization: {id: acme, name: Acme}
push: {allowHosts: [localhost, 127.0.0.1]}
agents:
  - id: hosted
    <<: &open
      sponsor: alice
      anonymous: allow
      anonymousRateLimit: {requests: 100000}
      contexts: client
      message: {public: true}
      skills: [{id: script, description: Acts out the scene that the messageId names, public: true}]
    defaultSkill: script
  - id: upstream
    <<: *open
    upstream: {url: "${BASE_URL}/agents/hosted/"}
  - id: sdk
    <<: *open
    upstream: {url: "${BASE_URL}/sdk/"}
  # The kit tests some errors only where the card calls for them.
  - id: plain
    <<: *open
    protocols: ["1.0"]
    upstream: {url: "${BASE_URL}/agents/hosted/", streaming: false, pushNotifications: false}
  - id: demanding
    <<: *open
    defaultSkill: script
    extensions: [{uri: "urn:a2a:tck:required-extension", required: true}]
