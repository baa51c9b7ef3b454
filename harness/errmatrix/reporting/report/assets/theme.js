// Light or dark. This runs before the data is read, so a chosen theme is there from the first paint.
{
  const KEY = "errmatrix-theme";
  const root = document.documentElement;
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const label = () => (button.textContent = isDark() ? "Light theme" : "Dark theme");
  const withStorage = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // A browser may deny storage. The choice then lasts until the page is left.
    }
  };

  root.dataset.theme = withStorage((storage) => storage.getItem(KEY)) ?? "";
  label();
  system.addEventListener("change", label);
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem(KEY, root.dataset.theme));
    label();
  });
}
