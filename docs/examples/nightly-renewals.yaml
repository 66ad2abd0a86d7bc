name: nightly_renewals
description: Renews every subscription that is due today.

triggers:
  nightly:
    type: cron
    cron: '30 2 * * *'
    timezone: America/New_York
    input:
      day: "{{ timestamp(trigger.scheduledAt).date('America/New_York') }}"

inputSchema:
  type: object
  required: [day]
  properties:
    day: { type: string, format: date }

vertices:
  due:
    type: GATEWAY
    config:
      url: '{{ vars.BILLING_URL }}/subscriptions'
      query: { due: '{{ input.day }}' }
  renew:
    type: FOR_EACH
    after: [due]
    config:
      items: '{{ steps.due.body.subscriptions }}'
      workflow: renew_subscription
      input:
        subscription: '{{ item.id }}'
        price: '{{ item.price }}'
      concurrency: 50

# A renewal that an operator closed has null as its output.
output:
  paid: '{{ size(steps.renew.filter(r, r != null && r.paid)) }}'
  declined: '{{ size(steps.renew.filter(r, r != null && !r.paid)) }}'
