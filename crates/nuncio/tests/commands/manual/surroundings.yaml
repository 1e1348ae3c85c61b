# What the manual's fragments take for granted. A fragment is merged into the outermost mapping here that has its first
# key, or else into the app.
name: surroundings
modelSettings: {model: openai/gpt-5-mini}
variableDeclarations:
  - {name: verified, schema: {type: BOOLEAN}}
  - {name: paying, schema: {type: BOOLEAN}}
  - {name: attempts, schema: {type: INTEGER}}
  - {name: customer, schema: {type: STRING}}
agents:
  - {displayName: desk, childAgents: [], transferRules: []}
  - {displayName: till}
tools:
  - remoteAgentTool: {name: some_agent, url: "https://agent.example", tlsConfig: {}}
toolsets:
  - displayName: some_api
    openApiToolset:
      url: https://api.example
      # Every example also finds this document in shop.yaml.
      openApiSchema:
        openapi: 3.1.0
        paths:
          /order:
            get: {operationId: get_order, parameters: []}
