name: ticket_triage
description: Has a model look up the order behind a ticket and choose its queue.

inputSchema:
  type: object
  required: [ticket, text]
  properties:
    ticket: { type: integer }
    text: { type: string }

vertices:
  triage:
    type: AGENT
    config:
      provider: openai
      baseUrl: '{{ vars.MODEL_URL }}'
      apiKey: '{{ secrets.MODEL_KEY }}'
      model: '{{ vars.MODEL }}'
      system: Choose the queue for a support ticket. Look up any order that it mentions first.
      prompt: '{{ input.text }}'
      maxTurns: 4
      tools:
        find_order:
          description: The status and the charges of an order
          parameters:
            type: object
            required: [order]
            properties:
              order: { type: string }
          url: '{{ vars.SHOP_URL }}/orders/{{ args.order }}'
          acceptStatus: [404]
      outputSchema:
        type: object
        required: [queue, summary]
        additionalProperties: false
        properties:
          queue: { enum: [billing, shipping, other] }
          summary: { type: string }
  route:
    type: GATEWAY
    after: [triage]
    config:
      url: '{{ vars.HELPDESK_URL }}/tickets/{{ input.ticket }}/queue'
      method: PUT
      body: '{{ steps.triage.value }}'

output:
  queue: '{{ steps.triage.value.queue }}'
