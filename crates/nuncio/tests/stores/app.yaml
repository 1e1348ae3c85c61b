# Every release serves this app on every earlier release's store. PEERS stands for the address of the test's stand-ins.
name: concierge
modelSettings: {model: stand-in, baseUrl: "PEERS/v1"}
callers:
  - {name: website, apiKey: env:WEBSITE_KEY}
variableDeclarations:
  - {name: units, schema: {type: STRING, default: metric}}
  - {name: city, schema: {type: STRING, default: nowhere}, internal: true}
agents:
  - displayName: concierge
    instruction: Answer in {{units}} units about {{city}}.
    tools: [travel]
tools:
  - remoteAgentTool:
      name: travel
      description: Weather and rooms.
      url: PEERS
      statefulAgent: true
      outputVariableMapping: {their_city: city}
