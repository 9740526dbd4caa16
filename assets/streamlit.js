// All the script that leans on Streamlit's insides. docs/architecture.md says what each part prevents.
(() => {
  if (window.precisionLab) return; // this runs again on every page
  const PATIENCE_MS = 3000;

  const root = document.querySelector(".stApp");
  let fiber = root[Object.keys(root).find((name) => name.startsWith("__reactFiber"))];
  while (!fiber.stateNode?.widgetMgr) fiber = fiber.return;
  const app = fiber.stateNode;
  const widgets = app.widgetMgr;

  function wrap(owner, name, around) {
    const original = owner[name].bind(owner);
    owner[name] = (...parts) => around(original, ...parts);
    return original;
  }

  // One request at a time. Each carries every control's value, so one that left before the last
  // reply had come would undo whatever that reply set.
  let flying = null;
  let waiting = [];
  let clock = 0;
  const editedAt = new Map();
  const unapplied = new Set(); // controls that a reply has set, but React has yet to update
  const isClick = (state) => /trigger/i.test(state.value);
  const editedSince = (request, id) => editedAt.get(id) > request?.made;

  const send = wrap(app, "sendBackMsg", (original, message) => {
    const rerun = message.rerunScript;
    if (!rerun) return original(message);
    if (widgets.hasFragmentIdConflict) rerun.fragmentId = undefined; // or one of the two would not run
    if (rerun.isAutoRerun && (flying || waiting.length)) return;
    const navigates = rerun.isHistoryNavigation || rerun.pageScriptHash !== app.state.currentPageScriptHash;
    const clicks = rerun.widgetStates?.widgets.filter(isClick) ?? [];
    const last = waiting.at(-1);
    if (navigates) {
      waiting = [];
      if (flying) flying.overtaken = true;
    } else if (last && !last.navigates && !last.clicks.length && last.rerun.fragmentId === rerun.fragmentId) {
      waiting.pop();
    }
    const made = Math.min(clock, ...clicks.map(({ id }) => editedAt.get(id) ?? clock));
    waiting.push({ message, rerun, navigates, clicks, made, path: location.pathname });
    sendNext();
  });

  function sendNext() {
    if (flying || !waiting.length || !app.isServerConnected()) return;
    flying = waiting.shift();
    const { message, rerun, navigates, clicks } = flying;
    if (!navigates) {
      const now = widgets.widgetStates.createWidgetStatesMsg().widgets;
      rerun.widgetStates = { widgets: [...now.filter((state) => !isClick(state) && !unapplied.has(state.id)), ...clicks] };
      rerun.queryString = location.search.slice(1);
    }
    // The server says nothing if a request is for a fragment that it no longer has.
    flying.timer = setTimeout(land, PATIENCE_MS);
    send(message);
  }

  function land() {
    clearTimeout(flying?.timer);
    flying = null;
    sendNext();
  }

  const askForWholePages = () => waiting.forEach(({ rerun }) => (rerun.fragmentId = undefined));

  wrap(app, "handleNewSession", (original, ...parts) => {
    flying ??= { made: clock, pushed: true }; // the server began this run, and ours wait for it too
    clearTimeout(flying.timer);
    original(...parts);
  });
  wrap(app, "handleScriptFinished", (original, status, ...rest) => {
    const [WHOLE_PAGE, CUT_SHORT] = [0, 2];
    original(status, ...rest);
    if (status === WHOLE_PAGE) askForWholePages(); // the fragments that they named may be gone
    if (status !== CUT_SHORT) land();
  });

  // An edit wins over the reply to a request that was made before it.
  wrap(widgets, "createWidgetState", (original, control, source) => {
    unapplied.delete(control.id);
    if (source.fromUser) editedAt.set(control.id, ++clock);
    return original(control, source);
  });
  wrap(app, "handleDeltaMsg", (original, delta, ...rest) => {
    const control = delta.newElement?.[delta.newElement.type];
    if (control?.setValue && editedSince(flying, control.id)) {
      control.setValue = false;
      if (!waiting.length) widgets.sendUpdateWidgetsMessage(); // it left together with the click
    }
    if (control?.setValue) unapplied.add(control.id);
    original(delta, ...rest);
  });

  // The same goes for the address. All that one click changes is one step of the history.
  wrap(app, "handlePageInfoChanged", (_, { queryString }) => {
    if (flying?.overtaken) return;
    const settings = new URLSearchParams(queryString);
    const now = new URLSearchParams(location.search);
    widgets.boundWidgets.forEach(({ paramKey }, id) => {
      if (!editedSince(flying, id)) return;
      settings.delete(paramKey);
      now.getAll(paramKey).forEach((value) => settings.append(paramKey, value));
    });
    const query = settings.toString();
    const forNextPage = flying?.navigates && !flying.rerun.isHistoryNavigation && flying.path === location.pathname;
    if (!forNextPage && query !== now.toString()) {
      const isNewStep = flying && !flying.navigates && !flying.pushed;
      history[isNewStep ? "pushState" : "replaceState"]({}, "", location.pathname + (query && "?" + query));
      if (isNewStep) flying.pushed = true;
    }
    app.syncQueryParams(query);
  });

  // After a break the server may have forgotten the page, and a box that was being typed in has
  // lost the focus without sending its text.
  let typedIn = null;
  document.addEventListener("input", ({ target }) => (typedIn = target), true);
  new MutationObserver(() => {
    if (!app.isServerConnected()) return land();
    typedIn?.dispatchEvent(new FocusEvent("focusout", { bubbles: true }));
    askForWholePages();
    widgets.sendUpdateWidgetsMessage();
  }).observe(root, { attributeFilter: ["data-test-connection-state"] });

  // On a phone the menu covers the page that it opens.
  document.addEventListener("click", ({ target }) => {
    if (innerWidth > 768 || !target.closest('[data-testid="stSidebarNavLink"]')) return;
    document.querySelector('.stSidebar[data-collapsed="false"] [data-testid="stSidebarCollapseButton"] button')?.click();
  });

  // A link to another page may be opened in a new tab or copied, and so leave Community Cloud's frame.
  for (const event of ["pointerdown", "focusin"]) {
    document.addEventListener(event, ({ target }) => {
      const link = target.closest?.('a[data-testid="stPageLink-NavLink"], a[data-testid="stSidebarNavLink"]');
      if (link) link.href = link.href.replace(/\/~\/\+(\/|(?=\?|$))/, "/");
    }, true);
  }

  // A link that names a deeper tab is about that tab.
  const opened = new URL(performance.getEntriesByType("navigation")[0].name);
  const isLinked = (tabs) => [...opened.searchParams.keys()].some((key) => tabs.classList.contains("st-key-" + key));
  const untilDrawn = setInterval(() => {
    if (root.dataset.testScriptState !== "notRunning" || document.querySelector('[data-testid="stSkeleton"], article:empty')) return;
    clearInterval(untilDrawn);
    if (!opened.searchParams.has("present")) [...document.querySelectorAll(".stTabs")].find(isLinked)?.scrollIntoView();
  }, 100);

  window.precisionLab = {
    isBusy: () => Boolean(flying || waiting.length),

    // It reconnects if the server does not answer. No script runs for this.
    checkConnection: () => app.isServerConnected() && app.sendAppHeartbeat(10_000),

    // "Label: value" for each control on the page whose value is in the address.
    settings: () =>
      [...app.state.elements.getElements()]
        .map((element) => element[element.type])
        .filter((control) => control.queryParamKey && control.queryParamKey !== "present")
        .map(({ id, label, format, options }) => {
          const state = widgets.getWidgetState({ id });
          const value = state?.[state.value]?.data?.join(", ") ?? state?.[state.value] ?? "";
          const shown = format && !options?.length ? format.replace(/%\+?[\d.]*[dgf]/, value) : value;
          return shown === "" ? "" : `${label.replaceAll("*", "")}: ${{ true: "on", false: "off" }[shown] ?? shown}`;
        })
        .filter(Boolean),
  };
})();
