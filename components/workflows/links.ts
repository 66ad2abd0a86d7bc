export const workflowHref = (name: string) => `/workflows/${encodeURIComponent(name)}`;

/** No workflow can be named `-`. */
export const NEW_WORKFLOW_HREF = '/workflows/-/new';

export const WORKFLOWS = { href: '/workflows', label: 'Workflows' };
