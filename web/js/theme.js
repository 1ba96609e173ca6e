// A classic script, so that the chosen theme is in place before the first paint.
{
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);

  // Storage throws where a browser blocks it; the choice then lasts for this page only.
  try {
    if (localStorage.theme) root.dataset.theme = localStorage.theme;
  } catch {}

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    const show = () => button.setAttribute("aria-pressed", isDark());
    show();
    system.addEventListener("change", show);
    button.addEventListener("click", () => {
      root.dataset.theme = isDark() ? "light" : "dark";
      show();
      try {
        localStorage.theme = root.dataset.theme;
      } catch {}
    });
  });
}
