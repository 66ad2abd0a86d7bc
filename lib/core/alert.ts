export const ALERT_TYPES = [
  'incident.opened',
  'destination.recovered',
  'incident.closed',
  'recovery.paused',
  'deployment.rolled_back',
  'test',
] as const;

export const ALERT_FORMATS = ['slack', 'webhook'] as const;
export type AlertFormat = (typeof ALERT_FORMATS)[number];

export const DELIVERY_STATUSES = ['PENDING', 'DELIVERED', 'FAILED'] as const;

export interface Alert {
  type: (typeof ALERT_TYPES)[number];
  /** One plain sentence or two. It can hold users' text. */
  text: string;
  /** The console's page about it. */
  path: string;
  data: object;
}

/** Slack refuses a section past 3,000 characters, and escaping can make a text five times as long. */
const SLACK_CHARACTERS = 590;

function slackText(text: string): string {
  const characters = Array.from(text);
  const shown =
    characters.length > SLACK_CHARACTERS ? `${characters.slice(0, SLACK_CHARACTERS).join('')}…` : text;
  return (
    shown
      .replaceAll('&', '&amp;')
      .replaceAll('<', '&lt;')
      .replaceAll('>', '&gt;')
      // Services that copy Slack's format ignore `blocks`, and read bare mentions and Markdown links in `text`.
      .replace(/(?<![a-z\d])@|\](?=\()/gi, '$&\u200b')
  );
}

export function alertBody(
  { type, text, path, data }: Alert,
  format: AlertFormat,
  consoleUrl: string,
  at: Date,
) {
  const url = consoleUrl + path;
  if (format === 'webhook') return { type, timestamp: at.toISOString(), data: { ...data, text, url } };
  const shown = slackText(text);
  const link = `<${url.replaceAll('&', '&amp;')}|Open in Seawall>`;
  return {
    text: `${shown} ${link}`,
    unfurl_links: false,
    blocks: [
      { type: 'section', text: { type: 'plain_text', text: shown, emoji: false } },
      { type: 'section', text: { type: 'mrkdwn', text: link, verbatim: true } },
    ],
  };
}
