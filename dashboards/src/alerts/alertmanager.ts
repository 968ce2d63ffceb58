// The Alertmanager routing that turns one fault, which often shows as several kinds, into one page.
import { ALERTS, type Alert } from "./catalog.js";
import { DEPLOYMENT_LABELS, duration, GROUP_INTERVAL_SECONDS, GROUP_WAIT_SECONDS, MODEL_LABELS } from "./policy.js";

const RECEIVER = "default";
const { misrouteRate, toolMarkupInReasoningRate, blindRate } = ALERTS;

const PAGES = Object.values(ALERTS).filter((alert) => alert.severity === "critical");

/** What a fault that pages often shows as well. */
const SYMPTOMS = Object.values(ALERTS).filter((alert) => alert.severity === "warning" && alert !== blindRate);

const named = (...alerts: Alert[]): string => `alertname=~"${alerts.map((alert) => alert.name).join("|")}"`;

/** Only a critical alert mutes, so that lowering an alert's severity can never silence a page. */
const mutes = (sources: Alert[], targets: Alert[]) => ({
  source_matchers: [named(...sources), 'severity="critical"'],
  target_matchers: [named(...targets)],
  equal: MODEL_LABELS,
});

export function alertmanagerConfig() {
  const route = {
    matchers: ['alertname=~"Parsewatch.+"'],
    // With `severity`, a page never waits out the interval of a group that a warning has opened.
    group_by: [...MODEL_LABELS, "severity"],
    group_wait: duration(GROUP_WAIT_SECONDS),
    group_interval: duration(GROUP_INTERVAL_SECONDS),
    routes: [
      // A blind watcher is one problem, however many models it cannot read.
      { matchers: [named(blindRate)], group_by: [...DEPLOYMENT_LABELS, "alertname"] },
      // A warning waits for the page that would mute it.
      { matchers: ['severity!="critical"'], group_wait: "5m" },
    ],
  };
  return {
    route: { receiver: RECEIVER, routes: [route] },
    inhibit_rules: [mutes([misrouteRate], [toolMarkupInReasoningRate]), mutes(PAGES, SYMPTOMS)],
    receivers: [{ name: RECEIVER }],
  };
}
