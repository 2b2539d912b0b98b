// Peers choose symbols, names and error texts, so everything reaches the page as a text node and never as markup.
const KEPT_ROUND_TRIPS = 120;
const roundTrips = [];
const byId = id => document.getElementById(id);
let symbol = byId('symbol').value;

/** A table row. Each cell is text, or {text, style, span}. */
function row(...cells) {
  const tr = document.createElement('tr');
  for (const cell of cells) {
    const { text, style, span } = typeof cell === 'object' ? cell : { text: cell };
    const td = tr.insertCell();
    td.textContent = text ?? '';
    if (style) td.className = style;
    if (span) td.colSpan = span;
  }
  return tr;
}

const number = text => ({ text, style: 'number' });
const foreign = text => ({ text, style: 'foreign' });
const state = text => ({ text, style: `state ${{ UP: 'good', DOWN: 'bad', STUCK: 'bad' }[text] ?? ''}` });
const price = value => (Number.isFinite(value) ? value.toFixed(2) : '-');
const clock = time => (time ? new Date(time).toLocaleTimeString() : '-');

async function get(path) {
  try {
    const response = await fetch(path, { cache: 'no-store', signal: AbortSignal.timeout(10_000) });
    return { response, body: await response.json() };
  } catch {
    throw new Error('The application does not answer.');
  }
}

function refusal(response, body) {
  return new Error(response.status === 404 && !body.detail
    ? 'Not served here. With the profile "pricing", open the front instead.'
    : body.detail ?? `HTTP status ${response.status}.`);
}

async function showQuote() {
  const { response, body } = await get(`quotes/${encodeURIComponent(symbol)}`);
  if (!response.ok) throw refusal(response, body);
  byId('quote').textContent = `${body.symbol} ${price(body.price)}`;
  const timing = /rdma;dur=([\d.]+)/.exec(response.headers.get('Server-Timing'));
  if (timing) showLatency(Number(timing[1]));
}

function showLatency(millis) {
  if (roundTrips.push(millis) > KEPT_ROUND_TRIPS) roundTrips.shift();
  const sorted = [...roundTrips].sort((a, b) => a - b);
  const [median, highest] = [sorted[(sorted.length - 1) >> 1], sorted.at(-1)];
  byId('latency').textContent = `Last ${millis.toFixed(2)} ms. Of the last ${sorted.length}: `
    + `median ${median.toFixed(2)} ms, highest ${highest.toFixed(2)} ms.`;
  const step = 300 / Math.max(1, roundTrips.length - 1);
  byId('trend').setAttribute('points', roundTrips.map((each, i) => `${i * step},${78 - 76 * each / highest}`).join(' '));
}

function showTicks(ticks) {
  const rows = Object.values(ticks).map(tick => row(foreign(tick.symbol), number(price(tick.price)), number(clock(tick.time))));
  byId('ticks').replaceChildren(...(rows.length ? rows : [row({ text: 'None has arrived yet.', style: 'quiet', span: 3 })]));
}

function followTicks() {
  const events = new EventSource('ticks/events');
  const note = text => {
    byId('ticks-note').textContent = text;
    byId('ticks').classList.toggle('stale', text !== '');
  };
  events.onmessage = event => {
    note('');
    showTicks(JSON.parse(event.data));
  };
  events.onerror = () => note(events.readyState === EventSource.CLOSED
    ? 'Not served here. With the profile "pricing", open the front instead.'
    : 'Connecting again.');
}

function failureRows(failure, current) {
  if (!failure) return [];
  const words = [failure.description, ...(failure.evidence ?? []), failure.remedy].join(' ');
  return [row('', { text: `Last failure, at ${failure.stage}: ${words}`, style: `foreign ${current ? 'bad' : 'quiet'}`, span: 5 })];
}

/** What carries an endpoint's connections, or would if it had any. */
function providersOf({ connections, provider }) {
  return connections.length ? [...new Set(connections.map(link => link.provider))] : [provider];
}

function endpointRows([name, { details }]) {
  const pair = qp => (qp ? `${qp.number} ${qp.state} on ${qp.device}/${qp.port}, GID ${qp.gidIndex}, MTU ${qp.pathMtu}` : 'none');
  const groups = details.groups?.map(group => group.address + (group.member ? '' : ' (not joined)')) ?? [];
  const target = (groups.length ? groups : details.connect ?? []).join(', ') || 'none';
  const links = [
    ...details.connections.map(link => [`${link.peer} at ${link.remoteAddress}${link.connected ? '' : ' (interrupted)'}`,
      link.provider === 'shm' ? 'none: shared memory (shm)' : pair(link.queuePair)]),
    ...(details.queuePairs ?? []).map(qp => [target, pair(qp)]),
  ];
  if (details.peers > details.connections.length) links.push([`and ${details.peers - details.connections.length} more`, '']);
  if (!links.length) links.push([target, 'none']);
  const first = [name, state(details.state), details.qpType, providersOf(details).join(', ')];
  return [
    ...links.map(([peer, qp], i) => row(...(i ? [{ span: 4 }] : first), foreign(peer), qp)),
    ...failureRows(details.lastFailure, details.state !== 'UP'),
  ];
}

function deviceRows([name, { status, details }]) {
  const total = key => details.completionQueues.reduce((sum, queue) => sum + queue[key], 0).toLocaleString();
  const ports = details.ports.map(port => `${port.number} ${port.state}, ${port.linkLayer}, ${port.rate}, MTU ${port.mtu}`);
  return [
    row(name, state(status), ports.join('; '), number(total('completions')), number(total('errors')),
      number(`${(details.pinnedBytes / 2 ** 20).toFixed(1)} MiB`)),
    ...failureRows(details.lastFailure, status !== 'UP'),
  ];
}

function showStatus(status) {
  Object.assign(byId('status'), { textContent: status, className: state(status).style });
}

async function showHealth() {
  // While it is DOWN the status is 503, and the body says why.
  const { body } = await get('actuator/health/rdma').catch(error => {
    showStatus('NO ANSWER');
    throw error;
  });
  if (!body.components) throw new Error('Health has no details. Set management.endpoint.health.show-details.');
  showStatus(body.status);
  const endpoints = Object.entries(body.components.endpoints.components ?? {});
  const devices = Object.entries(body.components.devices.components ?? {});
  const providers = new Set(endpoints.flatMap(([, { details }]) => providersOf(details)));
  const notes = { socket: ' (TCP and UDP, not RDMA)', shm: ' (shared memory, not RDMA)' };
  byId('provider').textContent = `Provider: ${[...providers].map(name => name + (notes[name] ?? '')).join(', ')}`;
  byId('endpoints').replaceChildren(...endpoints.flatMap(endpointRows));
  byId('devices').replaceChildren(...(devices.length
    ? devices.flatMap(deviceRows)
    : [row({ text: `None in use. ${body.components.devices.details.providerReason}`, style: 'quiet', span: 6 })]));
}

/** One request at a time, and what could not be refreshed fades. */
async function poll(show, millis, noteId, ...shownIds) {
  let note = '';
  try {
    await show();
  } catch (error) {
    note = error.message;
  }
  byId(noteId).textContent = note;
  shownIds.forEach(id => byId(id).classList.toggle('stale', note !== ''));
  setTimeout(poll, millis, show, millis, noteId, ...shownIds);
}

byId('ask').addEventListener('submit', event => {
  event.preventDefault();
  symbol = byId('symbol').value.trim() || symbol;
});
poll(showQuote, 500, 'quote-note', 'quote', 'latency', 'trend');
followTicks();
poll(showHealth, 1000, 'health-note', 'endpoints', 'devices');
