name: renew_subscription
description: Charges one subscription, then extends it or starts dunning.

inputSchema:
  type: object
  required: [subscription, price]
  properties:
    subscription: { type: string }
    price: { type: number, exclusiveMinimum: 0, multipleOf: 0.01 }

vertices:
  charge:
    type: GATEWAY
    config:
      url: '{{ vars.PAYMENTS_URL }}/charges'
      method: POST
      headers: &payments
        Authorization: Bearer {{ secrets.PAYMENTS_KEY }}
      body:
        subscription: '{{ input.subscription }}'
        cents: '{{ input.price * 100 }}'
      idempotent: true
      # A decline is an answer to branch on. An outage is not, and turns the run red.
      acceptStatus: [402]
    undo:
      url: '{{ vars.PAYMENTS_URL }}/refunds'
      method: POST
      headers: *payments
      body: { charge: '{{ steps.charge.body.id }}' }
      idempotent: true
  extend:
    type: GATEWAY
    after: [charge]
    when: steps.charge.status != 402
    config:
      url: '{{ vars.BILLING_URL }}/subscriptions/{{ input.subscription }}/payment'
      method: PUT
      body: { charge: '{{ steps.charge.body.id }}' }
  dunning:
    type: GATEWAY
    after: [charge]
    when: steps.charge.status == 402
    config:
      url: '{{ vars.BILLING_URL }}/dunning'
      method: POST
      body: { subscription: '{{ input.subscription }}' }

output:
  paid: '{{ has(steps.extend) }}'
